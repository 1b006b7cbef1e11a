#!/usr/bin/env bash
# Tests turnkit-chat-sdk, turnkit-ai and the assistant that is made of them. The tests start their own mocks, on loopback.
set -euo pipefail
source .ci/lib.sh

npm_install bindings/node
[[ -f bindings/node/debug/turnkit.node ]] || node bindings/node/scripts/build.mjs --debug
for folder in channels examples/assistant-ts; do
  npm_install "$folder"
  (cd "$folder" && npm test)
done
