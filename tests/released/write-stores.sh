#!/usr/bin/env bash
# Writes a store for each database into a release's folder. `cargo test` must have built the SDK.
#
# usage: tests/with-postgres.sh tests/released/write-stores.sh FOLDER
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
folder=$(cd "$1" && pwd)
[ ! -e "$folder/sqlite.db" ] || { echo "$1 has its stores already" >&2; exit 2; }
export TURNKIT_ADDON=$root/bindings/node/debug/turnkit.node
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# It ends by killing itself.
write() { node "$root/tests/released/write-store.mjs" "$@" || [ $? = 137 ]; }

write store.db "$folder/sqlite.json"
# The last connection to close folds the write-ahead log into the file.
cargo run --quiet --manifest-path "$root/Cargo.toml" --bin turnkit -- status --store store.db
[ ! -s store.db-wal ]
install -m 644 store.db "$folder/sqlite.db"

write "$TURNKIT_TEST_POSTGRES" "$folder/postgres.json"
# Older versions of psql do not know the `\restrict` lines.
pg_dump --no-owner "$TURNKIT_TEST_POSTGRES" | grep -Ev '^\\(un)?restrict ' >"$folder/postgres.sql"
