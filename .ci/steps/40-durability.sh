#!/usr/bin/env bash
# Runs the store's suite, the inbox's scenarios and a short crash test on PostgreSQL. `cargo test` has run them on SQLite.
set -euo pipefail
source .ci/lib.sh

apt_install postgresql pgbouncer openssl

# With --workspace these reuse the build of `cargo test`.
tests/with-postgres.sh cargo test --workspace --lib -- --include-ignored --skip simulation:: store:: durable:: transcript:: pairing::
tests/with-postgres.sh cargo test --workspace --test it -- --test-threads 1 calls:: inbox_scenarios:: streaming_scenarios::
tests/with-postgres.sh cargo test --workspace --test crash -- --ignored --nocapture
tests/with-postgres.sh --pooler node tests/postgres/with-delay.mjs \
  "${CARGO_TARGET_DIR:-target}/debug/crash" --postgres --stream --events=400 --kills=12

# The scenarios have built the SDK.
for suite in tests/postgres/*.test.mjs; do
  tests/with-postgres.sh node --test --test-reporter=spec "$suite"
done
