#!/usr/bin/env bash
# Runs the benchmarks of docs/performance.md.
#
# usage: run.sh [side-by-side] [rust] [soak] [streaming] [store] [postgres] [codegen]    Default: all
# OPENCLAW_VERSION  the release that side-by-side runs: 2026.9.6, or 2026.5.12
set -euo pipefail
cd "$(dirname "$0")/../.."
source .ci/lib.sh
unset TURNKIT_ADDON TURNKIT_STORE

build_sdk() {
  npm_install bindings/node
  node bindings/node/scripts/build.mjs
}

(($#)) || set -- side-by-side rust soak streaming store postgres codegen
for part; do
  case $part in
    side-by-side)
      peer=$(tests/openclaw/install.sh "${OPENCLAW_VERSION:-2026.9.6}")
      build_sdk
      rust=$(cargo bench --package turnkit-bench --no-run --message-format=json-render-diagnostics |
        sed -n 's/.*"executable":"\([^"]*\)".*/\1/p')
      node tests/bench/side-by-side.mjs --peer "$peer" --turnkit bindings/node --rust "$rust"
      ;;
    rust) cargo bench --package turnkit-bench ;;
    soak) build_sdk && node --expose-gc tests/bench/soak.mjs ;;
    streaming) build_sdk && node tests/bench/streaming.mjs bindings/node ;;
    store)
      cargo build --release --package turnkit-durability
      built=${CARGO_TARGET_DIR:-target}/release
      "$built/inbox-bench" --backlog 1000000
      for bench in transcript-bench send-bench; do
        "$built/$bench"
        tests/with-postgres.sh "$built/$bench" --postgres
      done
      ;;
    postgres)
      peers=${XDG_CACHE_HOME:-$HOME/.cache}/turnkit/queues
      [ -d "$peers/node_modules/pg-boss" ] ||
        npm install --prefix "$peers" --ignore-scripts pg@8.23.1 graphile-worker@0.18.0 pg-boss@12.40.0
      build_sdk
      # shellcheck disable=SC2016 # The inner shell has the variable.
      tests/with-postgres.sh sh -c 'node tests/bench/postgres-side-by-side.mjs "$TURNKIT_TEST_POSTGRES" bindings/node "$0"' "$peers"
      tests/with-postgres.sh node tests/bench/postgres-scale.mjs bindings/node
      ;;
    codegen) codegen/bench/run.sh ;;
    *) echo "no benchmark is named $part: try side-by-side, rust, soak, streaming, store, postgres or codegen" >&2 && exit 2 ;;
  esac
done
