#!/usr/bin/env bash
# Biome on all TypeScript and JavaScript, and `tsc --strict` on every project.
set -euo pipefail

# shellcheck source=.ci/lib.sh
source .ci/lib.sh
tools=bindings/node/node_modules/.bin
npm_install bindings/node
"$tools/biome" ci --error-on-warnings .

# The other projects read the SDK's declarations. tests/openclaw/run.sh checks its own, against OpenClaw's.
"$tools/tsc" --strict --project bindings/node
# The Slack assistant reads those of the channels.
npm_install channels
(cd channels && npm run --silent build)
while read -r project; do
  folder=$(dirname "$project")
  if [[ -f $folder/package-lock.json ]]; then npm_install "$folder"; fi
  echo "tsc --strict $folder"
  "$tools/tsc" --strict --noEmit --project "$project"
done < <(git ls-files '*/tsconfig.json' ':!bindings/node/tsconfig.json' ':!*/templates/*' ':!*/fixtures/*' ':!tests/openclaw' ':!channels')
