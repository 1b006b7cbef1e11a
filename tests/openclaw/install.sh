#!/usr/bin/env bash
# Installs OpenClaw 2026.5.12 (400 MB) unless it is there, and prints its folder.
#
# OPENCLAW_DIR  that folder. Default: ~/.cache/turnkit/openclaw
set -euo pipefail

peer=${OPENCLAW_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/turnkit/openclaw}

if ! node -e 'process.exit(process.features.typescript ? 0 : 1)'; then
  echo "This needs Node 22.18 or later on PATH, and found $(node --version)." >&2
  exit 2
fi
[ -d "$peer/node_modules/openclaw" ] || npm install --prefix "$peer" --ignore-scripts openclaw@2026.5.12 >&2
cd "$peer" && pwd
