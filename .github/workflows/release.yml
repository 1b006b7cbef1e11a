# Builds the addon and both commands on each platform, and attaches the packages to a draft release.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  prebuild:
    strategy:
      matrix:
        # The oldest Ubuntu gives the widest range of glibc.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15-intel, macos-15, windows-2022]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - run: rustup toolchain install stable --profile minimal --no-self-update && rustup default stable
      - run: node scripts/package.mjs prebuild
      - name: Run a turn through the addon and the command
        run: |
          (cd bindings/node && npm ci && node scripts/compile.mjs)
          built=target/dist/prebuilds/$(node --print 'process.platform + "-" + process.arch')
          TURNKIT_ADDON=$built/turnkit.node node tests/packages/turn.mjs
          echo '{"text":"hello"}' | "$built/turnkit" replay -
          "$built/turnkit-codegen" generate --check
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: target/dist/prebuilds

  release:
    needs: prebuild
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - name: Check that the tag is the packages' version
        run: test "$GITHUB_REF_NAME" = "v$(node --print 'require("./package.json").version')"
      - run: rustup toolchain install stable --profile minimal --no-self-update && rustup default stable
      - uses: actions/download-artifact@v5
        with:
          path: target/dist/prebuilds
          merge-multiple: true
      - run: node scripts/package.mjs pack
      - run: gh release create "$GITHUB_REF_NAME" --draft --generate-notes target/dist/*.crate target/dist/*.tgz
        env:
          GH_TOKEN: ${{ github.token }}
