# shellcheck shell=bash disable=SC2154 # run.sh sets the variables.
# PgBouncer: session mode works, and the other modes are refused.

# start_pooler SETTING... sets $pooler to the keywords that reach it.
start_pooler() {
  local listen
  listen=$(unused_port)
  echo '"bot" "hunter2"' >pooler-users
  printf '%s\n' '[databases]' \
    "session = $server" \
    "single = $server pool_size=1" \
    "transaction = $server pool_mode=transaction" \
    "transaction_single = $server pool_mode=transaction pool_size=1" \
    "statement = $server pool_mode=statement" \
    '[pgbouncer]' 'listen_addr = 127.0.0.1' "listen_port = $listen" 'unix_socket_dir =' \
    "auth_file = $work/pooler-users" "$@" >"pooler-$listen.ini"
  PATH=$PATH:/usr/sbin pgbouncer ${as_owner:+--user "$owner"} "pooler-$listen.ini" 2>>pooler.log &
  children+=($!)
  pooler="host=127.0.0.1 port=$listen user=bot password=hunter2"
  wait_for "$bin/pg_isready" --quiet --dbname "$pooler dbname=session"
}

connected='[!r]*'
reason='transaction or statement mode'
sql -d app -c 'CREATE SCHEMA pooled'
for order in 0 1; do
  start_pooler "server_round_robin = $order"
  both "$connected" "$pooler dbname=session"
  both "$connected" "$pooler dbname=single"
  only_turnkit "$connected" "$pooler dbname=session options=-csearch_path=pooled"
  for database in transaction transaction_single statement; do
    only_psql "$reason" "$pooler dbname=$database"
  done

  # With two, three and four idle server connections, and then beside other clients.
  echo 'SELECT pg_sleep(0.02)' >busy.sql
  load=("$bin/pgbench" --no-vacuum --file busy.sql)
  for clients in 2 3 4; do
    "${load[@]}" --client $clients --transactions 5 "$pooler dbname=transaction" >/dev/null
    only_psql "$reason" "$pooler dbname=transaction"
  done
  "${load[@]}" --client 30 --time 60 "$pooler dbname=transaction" &>/dev/null &
  children+=($!)
  for _ in {1..5}; do only_psql "$reason" "$pooler dbname=transaction"; done
  kill "${children[-1]}"
  unset 'children[-1]'

  expect 'no setting left on a shared connection' \
    test "$("$bin/psql" -XAtc 'SHOW enable_seqscan' "$pooler dbname=transaction_single")" = on
done
expect 'a store in the schema' sql -d app -c 'SELECT FROM pooled.turnkit_format'
