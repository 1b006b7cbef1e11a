#!/usr/bin/env bash
# The Matrix assistant on a real Synapse. The tests start it on loopback, and stop it.
set -euo pipefail

source .ci/lib.sh
version=1.163.0
venv=${XDG_CACHE_HOME:-$HOME/.cache}/turnkit/synapse-$version
if [[ ! -f $venv/installed ]]; then
  python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv
  python3 -m venv --clear "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check --no-compile "matrix-synapse==$version"
  touch "$venv/installed"
fi
build_programs
SYNAPSE_PYTHON=$venv/bin/python node --test-reporter=spec tests/matrix/assistant.test.mjs
