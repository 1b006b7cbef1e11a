#!/usr/bin/env bash
# `turnkit/openclaw` still does what both releases of OpenClaw did when `just openclaw` recorded them.
# Installing them, and the newer Node that they need, would take minutes.
set -euo pipefail

source .ci/lib.sh
npm_install bindings/node
checkout=$PWD
work=$(realpath "$(mktemp -d)")
trap 'rm -rf "$work"' EXIT
mkdir "$work/node_modules"
ln -s "$checkout/bindings/node" "$work/node_modules/turnkit"

# Node 20 cannot run TypeScript.
bindings/node/node_modules/.bin/esbuild tests/openclaw/{members-*,inbound}.test.ts --log-level=warning \
  --bundle --packages=external --platform=node --format=esm --out-extension:.js=.mjs --outdir="$work"
cd "$work"
REPLAY=1 RECORDINGS=$checkout/tests/openclaw/recorded HOME=$work OPENCLAW_STATE_DIR=$work TZ=UTC \
  node --test --test-reporter=spec ./*.test.mjs
