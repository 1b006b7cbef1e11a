#!/usr/bin/env bash
# Gives each connection string in cases/ to psql and to turnkit, and compares what the server saw.
#
#   tests/with-postgres.sh tests/connections/run.sh TURNKIT_COMMAND [CASE_FILE...]
#
# Every case names a server that this script or with-postgres.sh has started.
set -euo pipefail

turnkit=$(realpath "$1")
here=$(dirname "$(realpath "$0")")
files=("$here"/cases/*.sh)
(($# > 1)) && mapfile -t files < <(realpath "${@:2}")
unset "${!PG@}"

source "$here/servers.sh"
source "$here/certificates.sh"
export PGSYSCONFDIR=$work/system
mkdir "$PGSYSCONFDIR"
echo '{}' >sessions.json
tried=0
failed=0

# Runs a client. Sets $said to its output, and $saw to the session that it got, or to "refused".
observe() {
  local before
  before=$(wc -l <"$log")
  if said=$(HOME=$home timeout 30 "$@" 2>&1); then
    saw=$(tail -n "+$((before + 1))" "$log" | sed -nE \
      's/^(\w+) .*connection authorized: user=(\S+) database=(\S+)( application_name=\S+)?( SSL)?.*/\1 \2 \3\5/p' |
      tail -n 1)
    # The server sees no login from a pooler that has a connection, or for a SQLite file.
    saw=${saw:-elsewhere}
  else
    saw=refused
  fi
}

with_psql() { observe "$bin/psql" --no-psqlrc --no-password --command 'SELECT 1' --dbname "$1"; }
with_turnkit() { observe "$turnkit" "${command[@]}" --store "$1"; }

# expect WHAT COMMAND... counts a failure unless the command succeeds.
expect() {
  "${@:2}" && return
  failed=$((failed + 1))
  printf '%s:%s: expected %s\n  saw: %s\n  %s\n' "${file##*/}" "${BASH_LINENO[*]: -3:1}" "$1" "$saw" "$said" >&2
}
# shellcheck disable=SC2053 # The second argument is a pattern.
like() { [[ $1 == $2 ]]; }
unlike() { ! like "$@"; }

# compare PSQL_SESSION TURNKIT_SESSION ERROR STRING. A session is "SERVER USER DATABASE [SSL]".
compare() {
  tried=$((tried + 1))
  if [ -n "$1" ]; then
    with_psql "$4"
    expect "psql: $1" like "$saw" "$1"
  fi
  with_turnkit "$4"
  expect "turnkit: $2" like "$saw" "$2"
  expect "the words: $3" like "$said" "*$3*"
  expect "no password" unlike "$said" '*hunter2*'
}
both() { compare "$1" "$1" '' "$2"; }
neither() { compare refused refused "$1" "$2"; }
only_psql() { compare '[!r]*' refused "$1" "$2"; }
only_turnkit() { compare refused "$1" '' "$2"; }
# For options that came with PostgreSQL 16 or later, which the psql at hand may not know.
newer() { compare '' "$1" "$2" "$3"; }

for file in "${files[@]}"; do
  home=$(mktemp -d "$work/home.XXXXXX")
  mkdir "$home/.postgresql"
  command=(sessions import sessions.json)
  serve good
  # shellcheck source=/dev/null
  source "$file"
done
expect "no SQLite file" test -z "$(find . -name '*=*')"
echo "$tried connection strings, $failed failures"
((failed == 0))
