#!/usr/bin/env bash
# The parts of docs/stability.md that `cargo test` leaves: frozen files, the API snapshots and PostgreSQL.
set -euo pipefail
source .ci/lib.sh

(cd tests/released && sha256sum --check --quiet ./*/SHA256SUMS)

now=$(mktemp -d)
trap 'rm -rf "$now"' EXIT
tests/released/api/snapshot.sh "$now"
if ! diff --unified --exclude='*.sh' --exclude='*.rs' --exclude='*.mjs' tests/released/api "$now"; then
  echo "The public API has changed. A removed or changed line breaks somebody: see docs/stability.md." >&2
  echo "If it has only grown, run \`just api\`." >&2
  exit 1
fi

apt_install postgresql openssl
tests/with-postgres.sh cargo test --workspace --test it -- --ignored released::
