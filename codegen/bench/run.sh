#!/usr/bin/env bash
# Runs the benchmarks of docs/codegen.md. It needs Node 20 and GNU time.
#
# usage: run.sh [large] [validators]    Default: both
set -euo pipefail
cd "$(dirname "$0")/../.."
source .ci/lib.sh

cargo build --quiet --release --package turnkit-codegen
command=${CARGO_TARGET_DIR:-target}/release/turnkit-codegen
npm_install codegen/bench

(($#)) || set -- large validators
for part; do
  case $part in
    large) node codegen/bench/large.mjs "$command" ;;
    validators)
      node codegen/bench/validators.mjs "$command" \
        "${MCP_SCHEMA:-../shared/compat/mcp/2025-03-26.json}" "${ACP_SCHEMA:-../shared/schemas/acp-v1.json}"
      ;;
    *) echo "no benchmark is named $part: try large or validators" >&2 && exit 2 ;;
  esac
done
