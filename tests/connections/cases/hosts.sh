# shellcheck shell=bash disable=SC2154 # run.sh sets the variables.
# Sockets, several hosts, and choosing among them.

login='user=bot password=hunter2 dbname=app'
both 'primary bot app' "host=$sockets port=$port $login"
both 'primary bot app' "host=@$sockets port=$port $login"
both 'primary bot app' "postgres://bot:hunter2@/app?host=$sockets&port=$port"
both 'primary bot app' "postgres://bot:hunter2@${sockets//\//%2F}:$port/app?sslmode=verify-full"
both 'primary bot app' "host=$sockets port=$port $login requirepeer=$owner"
neither requirepeer "host=$sockets port=$port $login requirepeer=nobody"
both 'primary bot app SSL' "host=db.test hostaddr=127.0.0.1 port=$port $login"
both 'primary bot app SSL' "host=$work/nothing,127.0.0.1 port=$port $login"
neither "$work/none:$port: No such file" "host=$work/nothing,$work/none port=$port $login"

# A server that accepts and then says nothing.
node -e 'const s = net.createServer(() => {}).listen(0, "127.0.0.1", () => fs.writeFileSync("silent", `${s.address().port}`))' &
children+=($!)
wait_for test -s silent
both 'primary bot app SSL' "postgres://bot:hunter2@127.0.0.1:$(<silent),127.0.0.1:$port/app?connect_timeout=2"

# A standby can only be read, so from here on turnkit is asked for the store's status.
has_store() { sql -p "$standby_port" -d app -c 'SELECT FROM turnkit_format' &>/dev/null; }
wait_for has_store
command=(status)
standby_first="host=127.0.0.1,127.0.0.1 port=$standby_port,$port $login"
primary_first="host=127.0.0.1,127.0.0.1 port=$port,$standby_port $login"
both 'standby *' "$standby_first"
for target in read-write primary; do
  both 'primary *' "$standby_first target_session_attrs=$target"
  neither target_session_attrs "$bot port=$standby_port target_session_attrs=$target"
done
for target in read-only standby prefer-standby; do
  both 'standby *' "$primary_first target_session_attrs=$target"
done
both 'primary *' "$bot target_session_attrs=prefer-standby"
neither 'not a standby' "$bot target_session_attrs=standby"

reaches() { with_turnkit "$primary_first load_balance_hosts=random" && like "$saw" "$1 *"; }
wait_for reaches standby
wait_for reaches primary
