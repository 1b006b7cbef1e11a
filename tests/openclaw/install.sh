#!/usr/bin/env bash
# Installs a release of OpenClaw (400 MB or more) unless it is there, and prints its folder.
#
# usage: install.sh [2026.5.12 | 2026.9.6]    Default: 2026.5.12
# OPENCLAW_DIR  the folder of 2026.5.12. Default: ~/.cache/turnkit/openclaw. That of 2026.9.6 lies beside it.
set -euo pipefail

peer=${OPENCLAW_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/turnkit/openclaw}
case ${1:-2026.5.12} in
  2026.5.12) packages=(openclaw@2026.5.12) oldest_node=22.18 ;;
  2026.9.6) packages=(openclaw@2026.9.6 @openclaw/irc@2026.9.5) oldest_node=24.16 peer=${peer%/}-2026.9.6 ;;
  *) echo "usage: install.sh [2026.5.12 | 2026.9.6]" >&2 && exit 2 ;;
esac

if ! printf '%s\n' "$oldest_node" "$(node --print process.versions.node)" | sort --version-sort --check=quiet; then
  echo "This needs Node $oldest_node or later on PATH, and found $(node --version)." >&2
  exit 2
fi
[ -d "$peer/node_modules/openclaw" ] || npm install --prefix "$peer" --ignore-scripts "${packages[@]}" >&2
cd "$peer" && pwd
