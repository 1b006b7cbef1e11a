#!/usr/bin/env bash
# turnkit-irc holds conversations on real servers. The tests start them on loopback, and stop them.
set -euo pipefail

source .ci/lib.sh
apt_install atheme-services inspircd ngircd openssl
build_programs
PATH=$PATH:/usr/sbin node --test-reporter=spec tests/irc/conversation.test.mjs
