#!/usr/bin/env bash
# Runs the benchmarks of docs/performance.md.
#
# usage: run.sh [side-by-side] [rust] [soak]    Default: all three
set -euo pipefail
cd "$(dirname "$0")/../.."
source .ci/lib.sh
unset TURNKIT_ADDON TURNKIT_STORE

build_sdk() {
  npm_install bindings/node
  node bindings/node/scripts/build.mjs
}

(($#)) || set -- side-by-side rust soak
for part; do
  case $part in
    side-by-side)
      peer=$(tests/openclaw/install.sh)
      build_sdk
      rust=$(cargo bench --package turnkit-bench --no-run --message-format=json-render-diagnostics |
        sed -n 's/.*"executable":"\([^"]*\)".*/\1/p')
      node tests/bench/side-by-side.mjs --peer "$peer" --turnkit bindings/node --rust "$rust"
      ;;
    rust) cargo bench --package turnkit-bench ;;
    soak) build_sdk && node --expose-gc tests/bench/soak.mjs ;;
    *) echo "no benchmark is named $part: try side-by-side, rust or soak" >&2 && exit 2 ;;
  esac
done
