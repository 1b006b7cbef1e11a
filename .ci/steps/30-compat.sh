#!/usr/bin/env bash
# Proves the checker's source rules with the compilers, and runs its tests that need git or ../shared.
set -euo pipefail

skip=()
if [ ! -d ../shared/compat/mcp ]; then
  echo "../shared is not here, so the two revisions of MCP's schema and of the OpenAPI documents are not compared"
  skip=(--skip mcp --skip real_documents)
fi
# With --workspace this reuses the build of `cargo test`.
cargo test --workspace --test it -- --ignored compat:: "${skip[@]}"
