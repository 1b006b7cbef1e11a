#!/usr/bin/env bash
# Scaffolds a plugin in each language against this checkout, and follows its tutorial to the end.
# Follows the tutorial on schemas too. Then runs the operator's commands on PostgreSQL;
# `cargo test` has run them on SQLite.
set -euo pipefail

# shellcheck source=.ci/lib.sh
source .ci/lib.sh
npm_install bindings/node
[[ -f bindings/node/debug/turnkit.node ]] || node bindings/node/scripts/build.mjs --debug
apt_install postgresql openssl

# With --workspace these reuse the build of `cargo test`.
cargo test --workspace --test it -- --ignored --exact docs::in_rust docs::in_typescript docs::your_own_schema
tests/with-postgres.sh cargo test --workspace --test it -- --ignored --exact store::on_postgres
