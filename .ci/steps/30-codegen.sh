#!/usr/bin/env bash
# Puts generated Rust through clippy, and proves lockstep on other projects' schemas where they are at hand.
set -euo pipefail

tests=(generate::lockstep::clippy)
if [ -d ../shared/schemas ]; then
  tests+=(generate::lockstep::both_languages_agree_with_acp_and_mcp generate::validators::both_languages)
else
  echo "../shared is not here, so the schemas of ACP and MCP and the OpenAPI documents are not checked"
fi
# With --workspace this reuses the build of `cargo test`.
cargo test --workspace --test it -- --ignored --nocapture "${tests[@]}"
