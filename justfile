# A convenience: `cargo demo` and `cargo test` need only Rust and Node.js.

[private]
default:
    @just --list

# Write the Rust types, the TypeScript types and the reference from schema/
generate:
    cargo run --quiet --bin turnkit-codegen -- generate
    cargo run --quiet --bin turnkit-codegen -- compat --list-rules > docs/compat-rules.md

# Judge schema/ against the last release, or with `--against REF` against a commit
compat *args:
    cargo run --quiet --bin turnkit-codegen -- compat {{ args }}

# Run rustfmt, clippy, Biome and tsc
lint:
    .ci/run lint

# Format all Rust, TypeScript and JavaScript
fmt:
    cargo fmt --all
    bindings/node/node_modules/.bin/biome check --write

# Time turnkit beside OpenClaw, at scale and on PostgreSQL. It needs Node 24.16 and ngircd, and installs both releases outside the project.
bench *parts:
    tests/bench/run.sh {{ parts }}

# Kill gateways under load, and check what the platform received
crash *args:
    cargo run --release --package turnkit-durability --bin crash -- {{ args }}

# Fuzz chunk, compat, draft, generate, openapi, sanitize, sessions or yaml. It needs cargo-fuzz and a C++ compiler.
fuzz target seconds="60":
    mkdir -p tests/fuzz/corpus/{{ target }}
    cd tests/fuzz && cargo fuzz run --fuzz-dir . --sanitizer none --codegen-units 16 {{ target }} \
        corpus/{{ target }} seeds/{{ target }} -- -dict=words.dict -max_len=1024 -timeout=20 -max_total_time={{ seconds }}

# Build the crates and the npm tarballs, in target/dist
package *args:
    node scripts/package.mjs {{ args }}

# Write the snapshots of the public API
api:
    tests/released/api/snapshot.sh

# Try every way to install, show what changed since the last release, then make schema/ the baseline
release: api
    bash .ci/steps/80-packages.sh --all
    -cargo run --quiet --bin turnkit-codegen -- compat
    cargo run --quiet --bin turnkit-codegen -- generate --check
    rm -f schema/released/*.json
    cp schema/*.json schema/released/

# Compare types and random turns with OpenClaw's. It needs Node 22, and installs 400 MB outside the project.
openclaw *tests:
    tests/openclaw/run.sh {{ tests }}
