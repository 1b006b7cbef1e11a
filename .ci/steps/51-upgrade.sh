#!/usr/bin/env bash
# Runs the crash test with every second gateway built from release 0.1.0: beside newer ones on
# PostgreSQL, and by turns with them on SQLite.
set -euo pipefail
source .ci/lib.sh

apt_install postgresql openssl
target=${CARGO_TARGET_DIR:-$PWD/target}
release=$target/release-0.1.0
mkdir -p "$release"
git archive 4af824e | tar --extract --directory "$release"
CARGO_TARGET_DIR=$release/target CARGO_PROFILE_DEV_DEBUG=false \
  cargo build --quiet --locked --manifest-path "$release/Cargo.toml" --package turnkit-durability --bin crash
# With --workspace this reuses the build of `cargo test`.
cargo test --quiet --workspace --test crash --no-run

export TURNKIT_CRASH_OTHER_BUILD=$release/target/debug/crash
"$target/debug/crash" --events=400 --kills=12
tests/with-postgres.sh "$target/debug/crash" --postgres --events=400 --kills=12
