#!/usr/bin/env bash
# Compares turnkit with OpenClaw 2026.5.12 and 2026.9.6: types with tsc, and seeded random calls through both.
# Then it runs both generations' IRC plugins on turnkit. It needs Node 24.16 or later, and ngircd.
#
# usage: run.sh [TEST_FILE ...]
# SEED           the first seed. Without it, recorded/ is written anew, for .ci/steps/52-openclaw.sh.
# TURNKIT_ADDON  an addon that is built already
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
sdk=$(cd "$here/../../bindings/node" && pwd)
newer=$("$here/install.sh" 2026.9.6)
peer=$("$here/install.sh")
[ -d "$sdk/node_modules" ] || npm ci --prefix "$sdk"
if [ -z "${TURNKIT_ADDON:-}" ]; then node "$sdk/scripts/build.mjs" --debug; fi
export TURNKIT_ADDON=${TURNKIT_ADDON:-$sdk/debug/turnkit.node}

# A scratch project that depends on both, as a plugin that is moving over would.
scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT
work=$scratch/openclaw
mkdir -p "$work/node_modules"
ln -s "$here/../irc" "$here/../support" "$scratch"
ln -s "$peer/node_modules/openclaw" "$sdk/node_modules/@types" "$work/node_modules/"
ln -s "$newer/node_modules/openclaw" "$work/node_modules/openclaw-2026.9.6"
ln -s "$newer/node_modules/@openclaw" "$work/node_modules/"
ln -s "$sdk" "$work/node_modules/turnkit"
cp "$here"/*.ts "$here"/*.mjs "$here/tsconfig.json" "$work"
cd "$work"
echo '{ "type": "module" }' > package.json

status=0
node "$sdk/node_modules/typescript/bin/tsc" || status=1
PATH=$PATH:/usr/sbin HOME=$work OPENCLAW_STATE_DIR=$work OPENCLAW_LOG_LEVEL=silent TZ=UTC RECORDINGS=$here/recorded \
  node --test --test-reporter=spec "${@:-*.test.*}" || status=1
exit $status
