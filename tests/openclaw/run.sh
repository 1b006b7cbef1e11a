#!/usr/bin/env bash
# Compares turnkit with OpenClaw 2026.5.12: its types with tsc, and seeded random turns through both kernels.
#
# usage: run.sh [NAME.test.ts ...]
# SEED  the first seed. Default: 0
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
sdk=$(cd "$here/../../bindings/node" && pwd)
peer=$("$here/install.sh")
[ -d "$sdk/node_modules" ] || npm ci --prefix "$sdk"
node "$sdk/scripts/build.mjs" --debug

# A scratch project that depends on both, as a plugin that is moving over would.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/node_modules"
ln -s "$peer/node_modules/openclaw" "$sdk/node_modules/@types" "$work/node_modules/"
ln -s "$sdk" "$work/node_modules/turnkit"
cp "$here"/*.ts "$here/tsconfig.json" "$work"
cd "$work"
echo '{ "type": "module" }' > package.json

status=0
node "$sdk/node_modules/typescript/bin/tsc" || status=1
HOME=$work OPENCLAW_STATE_DIR=$work OPENCLAW_LOG_LEVEL=silent TZ=UTC TURNKIT_ADDON=$sdk/debug/turnkit.node \
  node --test --test-reporter=spec "${@:-*.test.ts}" || status=1
exit $status
