#!/usr/bin/env bash
# Installs the channels' npm packages in the present folder as a user would, builds the Slack assistant there, and runs
# its test on that copy.
#
# usage: channels.sh DIST    DIST holds the tarballs
set -euo pipefail

checkout=$(realpath "$(dirname "$0")/../..")
version=$(node --print "require('$checkout/package.json').version")
# The versions that the packages are tested with.
tested() { node --print "const { packages } = require('$checkout/channels/package-lock.json'); '$1@' + packages['node_modules/$1'].version"; }
install() { npm install --no-audit --no-fund --ignore-scripts --prefer-offline "$@"; }

# The test and its mocks run from the checkout.
(cd "$checkout" && source .ci/lib.sh && npm_install channels && cd channels && npm run --silent build)

echo '{ "type": "module" }' >package.json
install "$1"/turnkit{,-ai,-chat-sdk}-"$version".tgz \
  "$(tested ai)" "$(tested @ai-sdk/openai-compatible)" "$(tested @chat-adapter/slack)" "$(tested @types/node)"
cp -r "$checkout"/examples/assistant-ts/{src,tsconfig.json} .
"$checkout/bindings/node/node_modules/.bin/tsc"
ASSISTANT=$PWD/dist/main.js TURNKIT_ADDON=$(echo "$PWD"/node_modules/turnkit/prebuilds/*.node) \
  node --test --test-timeout=240000 --test-reporter=spec "$checkout/examples/assistant-ts/test/main.test.mjs"

install "$(tested @chat-adapter/telegram)" "$(tested @chat-adapter/whatsapp)" "$(tested @chat-adapter/discord)" "$(tested discord.js)"
cp "$checkout/tests/packages/channels.ts" src
"$checkout/bindings/node/node_modules/.bin/tsc"
env --ignore-environment "$(command -v node)" dist/channels.js
