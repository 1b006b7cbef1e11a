#!/usr/bin/env bash
# Runs a command beside a throwaway PostgreSQL on loopback, with TLS and a password. It gets:
#   TURNKIT_TEST_POSTGRES   the server's URL
#   TURNKIT_TEST_ROOT_CERT  the file of the authority that signed the server's certificate
#   TURNKIT_TEST_RESTART    a shell command that crashes the server and starts it again
#
# With --pooler before the command, the URL is that of a PgBouncer in session mode, in front of the server.
set -euo pipefail

pooler=
[ "${1-}" = --pooler ] && { pooler=yes; shift; }

bin=$(find /usr/lib/postgresql -name pg_ctl -printf '%h\n' 2>/dev/null | sort -V | tail -n 1 || true)
[ -n "$bin" ] || { echo "This needs Debian's postgresql package." >&2; exit 1; }
# The server refuses to run as root.
as_owner=()
[ "$(id -u)" = 0 ] && as_owner=(runuser -u postgres --)

dir=$(mktemp -d /tmp/turnkit-postgres.XXXXXX)
pg_ctl=("${as_owner[@]}" env -C "$dir" "$bin/pg_ctl" --silent --pgdata "$dir/data" --log "$dir/log")
pooler_pid=
stop() {
  if [ -n "$pooler_pid" ]; then kill -KILL "$pooler_pid" && wait "$pooler_pid" 2>/dev/null || true; fi
  "${pg_ctl[@]}" stop --mode immediate || cat "$dir/log" >&2
  rm -rf "$dir"
}
trap stop EXIT

free_port() {
  node -e 'const s = net.createServer().listen(0, "127.0.0.1", () => { console.log(String(s.address().port)); s.close() })'
}

certify() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
    -subj "/CN=$1" -keyout "$dir/$1.key" -out "$dir/$1.crt" "${@:2}" 2>/dev/null
}
certify root
certify server -CA "$dir/root.crt" -CAkey "$dir/root.key" \
  -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE
password=$(openssl rand -hex 12)
echo "$password" >"$dir/password"
[ "$(id -u)" = 0 ] && chown -R postgres "$dir"

"${as_owner[@]}" env -C "$dir" "$bin/initdb" --pgdata "$dir/data" --username turnkit --no-sync \
  --pwfile "$dir/password" --auth password --encoding UTF8 --locale C >/dev/null
port=$(free_port)
cat >>"$dir/data/postgresql.conf" <<CONF
listen_addresses = '127.0.0.1'
port = $port
unix_socket_directories = ''
max_connections = 200
shared_preload_libraries = 'pg_stat_statements'
ssl = on
ssl_cert_file = '$dir/server.crt'
ssl_key_file = '$dir/server.key'
CONF
"${pg_ctl[@]}" start

if [ -n "$pooler" ]; then
  PATH=$PATH:/usr/sbin
  command -v pgbouncer >/dev/null || { echo "--pooler needs Debian's pgbouncer package." >&2; exit 1; }
  server_port=$port
  port=$(free_port)
  echo "\"turnkit\" \"$password\"" >"$dir/users"
  # The sizes let tests run side by side. After a crash, the default would shut clients out for 15 seconds.
  cat >"$dir/pgbouncer.ini" <<CONF
[databases]
* = host=127.0.0.1 port=$server_port
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = $port
unix_socket_dir =
auth_file = $dir/users
pool_mode = session
default_pool_size = 190
max_client_conn = 400
server_login_retry = 1
client_tls_sslmode = allow
client_tls_cert_file = $dir/server.crt
client_tls_key_file = $dir/server.key
CONF
  pgbouncer ${as_owner:+--user postgres} "$dir/pgbouncer.ini" 2>"$dir/pgbouncer.log" &
  pooler_pid=$!
  for try in {1..100}; do
    "$bin/pg_isready" --quiet --host 127.0.0.1 --port "$port" --username turnkit --dbname postgres && break
    ((try < 100)) || { cat "$dir/pgbouncer.log" >&2; exit 1; }
    sleep 0.1
  done
fi

export TURNKIT_TEST_POSTGRES="postgres://turnkit:$password@127.0.0.1:$port/postgres"
export TURNKIT_TEST_ROOT_CERT="$dir/root.crt"
export TURNKIT_TEST_RESTART="${pg_ctl[*]} restart --mode immediate"
"$@"
