#!/usr/bin/env bash
# Checks the GitHub workflows with actionlint, which Debian lacks and conda-forge has.
set -euo pipefail

tools=$PWD/target/actionlint
PATH=$PATH:$tools/bin
if ! command -v actionlint >/dev/null; then
  command -v micromamba >/dev/null || { echo "install actionlint, or micromamba to fetch it" >&2; exit 1; }
  micromamba create --quiet --yes --prefix "$tools" --channel conda-forge actionlint
fi
actionlint .github/workflows/*.yml
