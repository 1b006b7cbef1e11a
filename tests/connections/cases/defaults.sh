# shellcheck shell=bash disable=SC2154 # run.sh sets the variables.
# The PG* variables, the password file and the service file.

usual='primary bot app SSL'
PGPASSWORD=hunter2 both "$usual" "$server user=bot"
PGHOST=127.0.0.1 PGPORT=$port PGUSER=bot PGDATABASE=app PGPASSWORD=hunter2 both "$usual" postgres://
PGPORT=$standby_port PGUSER=odd PGDATABASE=bot PGPASSWORD=wrong PGSSLMODE=disable both "$usual" "$url?sslmode=require"
PGSSLMODE=disable both 'primary bot app' "$url"
PGSSLMODE=verify-full PGSSLROOTCERT=root.crt both "$usual" "$url"
PGSSLMODE=verify-full PGSSLROOTCERT=false-root.crt neither certificate "$url"
PGSSLMODE=verify-full PGSSLROOTCERT=missing.crt neither sslrootcert "$url"
PGSSLMODE=require PGSSLROOTCERT=missing.crt both "$usual" "$url"
PGSSLMODE=maybe neither PGSSLMODE "$url"
PGREQUIRESSL=1 neither pg_hba.conf "$server user=only_plain password=hunter2"

printf '%s\r\n' '# note' '' "127.0.0.1:1:*:bot:wrong" "127.0.0.1:$port:app:bot:hunter2" \
  '*:*:*:odd:hunter2 ?\:'\''\\é%' "db.test:*:bot:bot:hunter2" "${sockets}:*:*:bot:hunter2" >"$home/.pgpass"
chmod 600 "$home/.pgpass"
both "$usual" "$server user=bot"
both 'primary odd app SSL' "$server user=odd password=''"
both 'primary bot bot SSL' "host=db.test hostaddr=127.0.0.1 port=$port user=bot"
both 'primary bot app' "host=$work/nothing,$sockets port=$port user=bot dbname=app"
neither 'password missing' "$server user=bot dbname=bot"
PGPASSWORD=wrong neither 'password authentication failed' "$server user=bot"
echo '*:*:*:by_md5:not-hunter2' >>"$home/.pgpass"
neither "password from $home/.pgpass" "$server user=by_md5"
mv "$home/.pgpass" passwords
both "$usual" "$server user=bot passfile=passwords"
PGPASSFILE=passwords both "$usual" "$server user=bot"
chmod 640 passwords
neither 'chmod 600' "$server user=bot passfile=passwords"
both 'primary trusted app SSL' "$server user=trusted passfile=passwords"

# shellcheck disable=SC2086 # One option a line.
printf '%s\r\n' '[other]' user=odd '[prod]' '# note' '' $bot '[last]' sslmode=disable >"$home/.pg_service.conf"
both "$usual" service=prod
both 'primary bot bot SSL' 'postgres:///bot?service=prod'
PGSERVICE=prod PGDATABASE=bot both "$usual" postgres://
neither '"staging" is not defined' "$bot service=staging"
mv "$home/.pg_service.conf" services
PGSERVICEFILE=services both "$usual" service=prod
mv services "$PGSYSCONFDIR/pg_service.conf"
both "$usual" service=prod
