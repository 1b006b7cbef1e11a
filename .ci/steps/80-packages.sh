#!/usr/bin/env bash
# Installs each package outside the checkout, and runs its main job.
#
# usage: 80-packages.sh [--all]    --all adds the installs from a git URL
set -euo pipefail

checkout=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# Debug builds in the checkout's target folder, with its profile, reuse most dependencies.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target} TURNKIT_PROFILE=dev
mkdir "$work/.cargo"
sed -n '/^\[profile\.dev/,/^$/p' Cargo.toml >"$work/.cargo/config.toml"
unset TURNKIT_ADDON TURNKIT_STORE

enter() {
  echo "--- $1 (at $SECONDS s)"
  cd "$(mktemp -d -p "$work")"
}

# says STATUS TEXT COMMAND...: the command ends with STATUS, and prints TEXT.
says() {
  local output status=0
  output=$("${@:3}" 2>&1) || status=$?
  [[ $status == "$1" && $output == *"$2"* ]] && return
  printf 'expected status %s and "%s" from: %s\ngot status %s and:\n%s\n' "$1" "$2" "${*:3}" "$status" "$output" >&2
  return 1
}

mkdir "$work/node-only"
ln -s "$(node --print process.execPath)" "$work/node-only/node"
ln -s "$(command -v npm)" "$(command -v sh)" "$work/node-only"
without_rust() { PATH=$work/node-only "$@"; }

check_sdk() {
  cp "$checkout/tests/packages/turn.mjs" .
  says 0 "You said: hello" without_rust node turn.mjs
  for extension in mts cts; do cp "$checkout/tests/packages/openclaw.ts" "openclaw.$extension"; done
  "$checkout/bindings/node/node_modules/.bin/tsc" --strict --skipLibCheck --module node16 openclaw.{mts,cts}
  for program in openclaw.{mjs,cjs}; do says 0 "You said: hello" without_rust node "$program"; done
  echo 'import { chunkText } from "turnkit/plugin-sdk/core"; chunkText("text", { limt: 1 });' >typo.mts
  says 2 "'limt' does not exist" "$checkout/bindings/node/node_modules/.bin/tsc" --strict --noEmit --skipLibCheck --module node16 typo.mts
}

check_commands() {
  echo '{ "text": "hello" }' >chat.jsonl
  says 0 "You said: hello" without_rust "$1/turnkit" replay chat.jsonl
  echo '{ "title": "User", "type": "object", "properties": { "id": { "type": "string" } } }' >old.json
  sed 's/"type": "object"/&, "required": ["id"]/' old.json >new.json
  without_rust "$1/turnkit-codegen" generate old.json --rust user.rs --ts user.ts
  says 0 "pub struct User" cat user.rs
  says 0 "id?: string" cat user.ts
  says 1 "breaking[" without_rust "$1/turnkit-codegen" compat old.json new.json
}

check_crate() {
  mkdir src
  cp "$checkout/kernel/examples/echo.rs" src/main.rs
  cp "$checkout/Cargo.lock" .
  cat >Cargo.toml <<MANIFEST
[package]
name = "installed-plugin"
edition = "2024"

[dependencies]
tokio = { version = "1", features = ["macros", "rt"] }
turnkit = { $1 }
MANIFEST
  says 0 "You said: hello" cargo run --quiet
}

# Builds both assistants on the archives alone. Each gets as far as its channel's `start`.
check_channel_crates() {
  mkdir -p src/bin
  cp "$checkout/examples/assistant-rs/src/main.rs" src/bin/matrix.rs
  cp "$checkout/channels/irc/examples/irc-bot.rs" src/bin/irc.rs
  cp "$checkout/Cargo.lock" .
  cat >Cargo.toml <<MANIFEST
[package]
name = "installed-channels"
edition = "2024"

[dependencies]
tokio = { version = "1", features = ["macros", "rt", "signal"] }
tracing-subscriber = { version = "0.3", default-features = false, features = ["fmt"] }
$(printf "%s = \"$version\"\n" turnkit turnkit-{irc,matrix,openai})

[patch.crates-io]
MANIFEST
  for crate in turnkit turnkit-{channel,irc,matrix,openai}; do
    tar -xzf "$work/dist/$crate-$version.crate"
    echo "$crate = { path = \"$crate-$version\" }" >>Cargo.toml
  done
  local model=(env OPENAI_BASE_URL=http://127.0.0.1/v1 OPENAI_MODEL=unused)
  says 1 "set MATRIX_HOMESERVER" "${model[@]}" MATRIX_HOMESERVER= cargo run --quiet --bin matrix
  says 1 "set IRC_HOST" "${model[@]}" IRC_HOST= cargo run --quiet --bin irc
}

# A repository of the files as they are now: the checkout may be shallow, or have changes.
mkdir "$work/repository"
git ls-files -z --cached --others --exclude-standard | tar -c --null --ignore-failed-read -T - | tar -x -C "$work/repository"
git -C "$work/repository" init --quiet --initial-branch=main
git -C "$work/repository" add --all
git -C "$work/repository" -c user.name=ci -c user.email=ci@localhost commit --quiet --message snapshot
url=file://$work/repository

node scripts/package.mjs --debug --out "$work/dist"
version=$(node --print 'require("./package.json").version')

enter "the SDK and the commands from npm tarballs, with no Rust"
echo '{}' >package.json
without_rust npm install --offline --no-audit --no-fund "$work"/dist/turnkit{,-cli}-"$version".tgz
check_sdk
check_commands node_modules/.bin
truncate --size=8 node_modules/turnkit/prebuilds/*.node
says 1 "To build one, install Rust" without_rust node turn.mjs
rm -r node_modules/turnkit{,-cli}/prebuilds
says 1 "To build one, install Rust" without_rust node turn.mjs
says 2 "cargo install" without_rust node_modules/.bin/turnkit --help

enter "the npm package, in bundles"
echo '{}' >package.json
npm install --no-audit --no-fund "$work/dist/turnkit-$version.tgz" esbuild@0.28 webpack@5
cp "$checkout/tests/packages/bundles.mjs" .
node bundles.mjs

enter "the channels' npm packages"
"$checkout/tests/packages/channels.sh" "$work/dist"

enter "the crate, from its archive"
tar -xzf "$work/dist/turnkit-$version.crate" -C "$work"
check_crate "path = \"$work/turnkit-$version\""

enter "the channel crates, from their archives"
check_channel_crates

# These take minutes that CI does not have. `just release` runs them.
[[ ${1:-} == --all ]] || exit 0

enter "the crate, from a git URL"
check_crate "git = \"$url\""

enter "both commands, by cargo install --git"
cargo install --quiet --debug --locked --root . --git "$url" turnkit-cli turnkit-codegen
check_commands bin

enter "the npm package, from a git URL"
echo '{}' >package.json
npm install --no-audit --no-fund "git+$url"
check_sdk
