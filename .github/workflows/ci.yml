# Runs .ci/run: the tests, the linters, and the steps that need real servers.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # The upgrade test builds release 0.1.0 from its commit.
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2 # It fetches actionlint.
      - name: Install the Rust that the API snapshots were written with
        run: rustup toolchain install 1.95.0 --profile minimal --component clippy,rustfmt --no-self-update && rustup default 1.95.0
      - run: .ci/run
