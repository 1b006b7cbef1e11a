#!/usr/bin/env bash
# Runs a command beside a throwaway PostgreSQL on loopback, with TLS and a password. It gets:
#   TURNKIT_TEST_POSTGRES   the server's URL
#   TURNKIT_TEST_ROOT_CERT  the file of the authority that signed the server's certificate
#   TURNKIT_TEST_RESTART    a shell command that crashes the server and starts it again
set -euo pipefail

bin=$(find /usr/lib/postgresql -name pg_ctl -printf '%h\n' 2>/dev/null | sort -V | tail -n 1 || true)
[ -n "$bin" ] || { echo "This needs Debian's postgresql package." >&2; exit 1; }
# The server refuses to run as root.
as_owner=()
[ "$(id -u)" = 0 ] && as_owner=(runuser -u postgres --)

dir=$(mktemp -d /tmp/turnkit-postgres.XXXXXX)
pg_ctl=("${as_owner[@]}" env -C "$dir" "$bin/pg_ctl" --silent --pgdata "$dir/data" --log "$dir/log")
trap '"${pg_ctl[@]}" stop --mode immediate || cat "$dir/log" >&2; rm -rf "$dir"' EXIT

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
port=$(node -e 'const s = net.createServer().listen(0, "127.0.0.1", () => { console.log(String(s.address().port)); s.close() })')
cat >>"$dir/data/postgresql.conf" <<CONF
listen_addresses = '127.0.0.1'
port = $port
unix_socket_directories = ''
max_connections = 200
ssl = on
ssl_cert_file = '$dir/server.crt'
ssl_key_file = '$dir/server.key'
CONF
"${pg_ctl[@]}" start

export TURNKIT_TEST_POSTGRES="postgres://turnkit:$password@127.0.0.1:$port/postgres"
export TURNKIT_TEST_ROOT_CERT="$dir/root.crt"
export TURNKIT_TEST_RESTART="${pg_ctl[*]} restart --mode immediate"
"$@"
