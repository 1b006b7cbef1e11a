# shellcheck shell=bash disable=SC2034 # The cases use the variables.
# Sets up the server of with-postgres.sh for the cases, and starts a standby beside it.

bin=$(find /usr/lib/postgresql -name pg_ctl -printf '%h\n' | sort -V | tail -n 1)
data=$("$bin/psql" -XAtc 'SHOW data_directory' "$TURNKIT_TEST_POSTGRES")
port=$("$bin/psql" -XAtc 'SHOW port' "$TURNKIT_TEST_POSTGRES")
owner=$(stat -c %U "$data")
log=$data/../log
work=$(mktemp -d /tmp/turnkit-connections.XXXXXX)
chmod 755 "$work"
cd "$work" || exit
sockets=$work/sockets
install -d -o "$owner" "$sockets" standby server
as_owner=()
((EUID == 0)) && as_owner=(runuser -u "$owner" --)

children=()
stop() {
  ((${#children[@]} == 0)) || { kill -KILL "${children[@]}" && wait "${children[@]}"; } 2>/dev/null || true
  "${as_owner[@]}" "$bin/pg_ctl" stop --silent --pgdata standby --mode immediate || true
  rm -rf "$work"
}
trap stop EXIT

unused_port() { node -e 'const s = net.createServer().listen(0, "127.0.0.1", () => { fs.writeSync(1, `${s.address().port}`); s.close() })'; }
sql() { "$bin/psql" -XAtq -v ON_ERROR_STOP=1 -h "$sockets" -p "$port" -U turnkit -d postgres "$@"; }
wait_for() {
  for _ in {1..200}; do "$@" && return; sleep 0.05; done
  echo "gave up waiting for: $*" >&2
  exit 1
}

cat >"$data/pg_hba.conf" <<CONF
local     all,replication turnkit trust
hostssl   all by_cert    127.0.0.1/32 cert
hostssl   all only_tls   127.0.0.1/32 scram-sha-256
hostnossl all only_plain 127.0.0.1/32 scram-sha-256
host      all by_md5     127.0.0.1/32 md5
host      all by_text    127.0.0.1/32 password
host      all trusted    127.0.0.1/32 trust
host      all bot,odd    127.0.0.1/32 scram-sha-256
local     all bot                     scram-sha-256
CONF
cat >>"$data/postgresql.conf" <<CONF
unix_socket_directories = '$sockets,@$sockets'
log_connections = on
log_line_prefix = 'primary '
fsync = off
CONF
$TURNKIT_TEST_RESTART
sql <<'SQL'
CREATE ROLE bot LOGIN SUPERUSER PASSWORD 'hunter2';
CREATE ROLE odd LOGIN SUPERUSER PASSWORD 'hunter2 ?:''\é%';
CREATE ROLE only_tls LOGIN SUPERUSER PASSWORD 'hunter2';
CREATE ROLE only_plain LOGIN SUPERUSER PASSWORD 'hunter2';
CREATE ROLE by_text LOGIN SUPERUSER PASSWORD 'hunter2';
CREATE ROLE by_cert LOGIN SUPERUSER;
CREATE ROLE trusted LOGIN SUPERUSER;
SET password_encryption = md5;
CREATE ROLE by_md5 LOGIN SUPERUSER PASSWORD 'hunter2';
CREATE DATABASE app;
CREATE DATABASE bot;
SQL

standby_port=$(unused_port)
"${as_owner[@]}" "$bin/pg_basebackup" -h "$sockets" -p "$port" -U turnkit --pgdata standby \
  --checkpoint fast --no-sync --write-recovery-conf
chmod 700 standby
"${as_owner[@]}" "$bin/pg_ctl" start --silent --pgdata standby --log "$log" \
  --options "-p $standby_port -c log_line_prefix='standby '"

# serve NAME has the primary show NAME.crt, and `serve off` turns its TLS off.
serve() {
  local ssl=on file=$work/server/$1
  if [ "$1" = off ]; then ssl=off; else install -o "$owner" -m 600 "$1.crt" "$1.key" root.crt server; fi
  sql >/dev/null <<SQL
ALTER SYSTEM SET ssl = $ssl;
ALTER SYSTEM SET ssl_cert_file = '$file.crt';
ALTER SYSTEM SET ssl_key_file = '$file.key';
ALTER SYSTEM SET ssl_ca_file = '$work/server/root.crt';
SELECT pg_reload_conf();
SQL
  wait_for is_serving "$file.crt"
}
is_serving() { [ "$(sql -c 'SHOW ssl_cert_file')" = "$1" ]; }

url=postgres://bot:hunter2@127.0.0.1:$port/app
# Every keyword but the user's.
server="host=127.0.0.1 port=$port dbname=app"
bot="$server user=bot password=hunter2"
