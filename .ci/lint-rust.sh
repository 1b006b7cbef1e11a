#!/usr/bin/env bash
# rustfmt and clippy, on tests and examples too, and on the kernel without a store and with SQLite alone.
set -euo pipefail

cargo fmt --version >/dev/null 2>&1 || rustup component add rustfmt
cargo clippy --version >/dev/null 2>&1 || rustup component add clippy

cargo fmt --all --check
cargo clippy --locked --workspace --all-targets -- -D warnings
cargo clippy --locked --package turnkit --no-default-features -- -D warnings
cargo clippy --locked --package turnkit -- -D warnings
