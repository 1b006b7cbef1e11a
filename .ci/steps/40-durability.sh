#!/usr/bin/env bash
# Runs the store's suite and a short crash test on PostgreSQL. `cargo test` has run both on SQLite.
set -euo pipefail
source .ci/lib.sh

apt_install postgresql openssl

# With --workspace these reuse the build of `cargo test`.
tests/with-postgres.sh cargo test --workspace --lib -- --include-ignored store:: durable::
tests/with-postgres.sh cargo test --workspace --test crash -- --ignored --nocapture
