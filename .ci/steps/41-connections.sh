#!/usr/bin/env bash
# Tries each form of connection string with psql and with turnkit, on PostgreSQL and PgBouncer.
set -euo pipefail
source .ci/lib.sh

apt_install postgresql pgbouncer openssl

# With --workspace this reuses the build of `cargo test`.
cargo test --workspace --test it --no-run --quiet
tests/with-postgres.sh tests/connections/run.sh target/debug/turnkit
