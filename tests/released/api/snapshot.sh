#!/usr/bin/env bash
# Writes the public API of both crates and of the npm package into a folder: this one by default.
set -euo pipefail
out=$(cd "${1:-$(dirname "$0")}" && pwd)
cd "$(dirname "$0")/../../.."
source .ci/lib.sh

# JSON output is unstable. Set for cargo too, the variable would rebuild every dependency.
rustdoc=$(mktemp)
trap 'rm -f "$rustdoc"' EXIT
printf '#!/bin/sh\nRUSTC_BOOTSTRAP=1 exec rustdoc "$@"\n' >"$rustdoc"
chmod +x "$rustdoc"
RUSTDOC=$rustdoc RUSTDOCFLAGS="-D warnings -Z unstable-options --output-format json" \
  cargo doc --quiet --locked --no-deps --lib --all-features --package turnkit --package turnkit-codegen
for crate in turnkit turnkit_codegen; do
  cargo run --quiet --locked --example public-api -- "${CARGO_TARGET_DIR:-target}/doc/$crate.json" >"$out/$crate.txt"
done

npm_install bindings/node
bindings/node/node_modules/.bin/tsc --project bindings/node
node tests/released/api/declarations.mjs >"$out/npm.txt"
