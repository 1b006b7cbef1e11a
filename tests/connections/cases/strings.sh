# shellcheck shell=bash disable=SC2154 # run.sh sets the variables.
# The two forms of a string, and options that change little.

usual='primary bot app SSL'
both "$usual" "$url"
both "$usual" "postgresql://127.0.0.1/app?port=$port&user=bot&password=hunter2"
both "$usual" "postgres://nobody@127.0.0.1:$standby_port/other?port=$port&user=bot&dbname=app&password=hunter2"
both "$usual" "postgres://bot:hunter2@/app?hostaddr=127.0.0.1&port=$port"
both 'primary bot bot SSL' "postgres://bot:hunter2@127.0.0.1:$port"
both "$usual" "$bot"
both "$usual" " host = 127.0.0.1	port='$port'"$'\n'"dbname=other dbname=app user=bot password=hunter2"
both 'primary odd app SSL' "$server user=odd password='hunter2 ?:\\'\\\\é%'"
both 'primary odd app SSL' "postgres://odd:hunter2%20?:'%5C%C3%A9%25@127.0.0.1:$port/app"
both 'primary by_md5 app SSL' "$server user=by_md5 password=hunter2"
both 'primary by_text app SSL' "$server user=by_text password=hunter2"
both 'primary trusted app SSL' "$server user=trusted"
neither 'password authentication failed' "$server user=bot password=not-hunter2"
neither 'password missing' "$server user=bot"

for option in gssencmode=disable gssencmode=prefer krbsrvname=x sslcompression=0 sslsni=0 ssl=true requiressl=1 \
  target_session_attrs=primary keepalives=0 keepalives_count=3 'keepalives_idle=30&keepalives_interval=9' \
  tcp_user_timeout=9000 connect_timeout=0 client_encoding=UTF8 client_encoding=LATIN1 application_name=a@b \
  fallback_application_name=x replication=false; do
  both "$usual" "$url?$option"
done
expect 'the application name' test "$(grep -c 'application_name=a@b' "$log")" = 2
neither 'sslmod is not a connection option' "$url?sslmod=require"
neither 'sslmode must be one of' "$url?sslmode=maybe"
neither gssencmode "$url?gssencmode=require"
only_psql replication "$url?replication=database"
# Version 0.1.0 took this name for keepalives_count.
only_turnkit "$usual" "$url?keepalives_retries=3"

newer "$usual" '' "$url?require_auth=scram-sha-256"
newer "$usual" '' "$url?require_auth=!password,!none"
newer refused require_auth "$server user=by_text password=hunter2 require_auth=scram-sha-256,md5"
newer refused require_auth "$server user=trusted require_auth=!none"

tables_in() { sql -d app -c "SELECT count(*) FROM pg_tables WHERE schemaname = '$1' AND tablename = 'turnkit_format'"; }
sql -d app -c 'CREATE SCHEMA from_url; CREATE SCHEMA "from variable"'
both "$usual" "$url?options=-c%20search_path%3Dfrom_url%20-c%20log_disconnections%3Don"
PGOPTIONS='--search-path="from\ variable"' both "$usual" "$url"
expect 'a store in each schema' test "$(tables_in from_url)$(tables_in 'from variable')" = 11
neither no_such_setting "$bot options=-cno_such_setting=1"

sql -c "CREATE DATABASE latin TEMPLATE template0 ENCODING 'LATIN1'" \
  -c "CREATE DATABASE bytes TEMPLATE template0 ENCODING 'SQL_ASCII'"
only_psql 'encoding is LATIN1' "$bot dbname=latin"
both 'primary bot bytes SSL' "$bot dbname=bytes"
"$bin/pg_dump" --schema from_url "$url" | sql -d latin >/dev/null
both 'primary bot latin SSL' "$bot dbname=latin options=-csearch_path=from_url"

# Version 0.1.0 made a SQLite file of such a string. What it stored there must not vanish.
for name in "$bot" "$server user=trusted"; do "$turnkit" sessions import sessions.json --store "./$name" >/dev/null; done
only_psql 'rename that file' "$bot"
compare 'primary trusted app SSL' elsewhere '' "$server user=trusted"
rm -r ./*=*
