#!/usr/bin/env bash
# Both IRC examples hold a conversation on ngircd. The test starts it on loopback, and stops it.
set -euo pipefail

source .ci/lib.sh
apt_install ngircd
# With --workspace this reuses the build of `cargo test`.
PATH=$PATH:/usr/sbin cargo test --workspace --test ngircd -- --ignored --nocapture
