# shellcheck shell=bash disable=SC2154 # run.sh sets the variables.
# Each sslmode, channel binding, and the client's certificate.

tls='primary * SSL'
plain='primary * app'
only_tls="$server user=only_tls password=hunter2"
only_plain="$server user=only_plain password=hunter2"
both "$plain" "$bot sslmode=disable sslrootcert=missing.crt"
both "$plain" "$bot sslmode=allow"
both "$tls" "$only_tls sslmode=allow"
both "$plain" "$only_plain sslmode=prefer"
neither pg_hba.conf "$only_tls sslmode=disable"
neither pg_hba.conf "$only_plain sslmode=require"
both "$plain" "$bot sslmode=prefer sslrootcert=false-root.crt"
neither certificate "$only_tls sslmode=prefer sslrootcert=false-root.crt"
neither certificate "$bot sslmode=require sslrootcert=false-root.crt"
only_psql certificate "$bot sslrootcert=false-root.crt"
only_psql sslrootcert "$bot sslmode=require sslrootcert=missing.crt"
neither sslrootcert "$bot sslmode=verify-ca sslrootcert=good.key"

neither certificate "$bot sslmode=verify-full"
SSL_CERT_FILE=root.crt only_turnkit "$tls" "$bot sslmode=verify-full"
SSL_CERT_FILE=root.crt neither 'not for the host' "$bot sslmode=verify-ca host=other.test hostaddr=127.0.0.1"
SSL_CERT_FILE=root.crt newer "$tls" '' "$bot sslrootcert=system"
newer refused certificate "$bot sslrootcert=system"
cp root.crt "$home/.postgresql/root.crt"
both "$tls" "$bot sslmode=verify-full"
cp false-root.crt "$home/.postgresql/root.crt"
neither certificate "$bot sslmode=require"
rm "$home/.postgresql/root.crt"

both "$tls" "$bot ssl_max_protocol_version=TLSv1.2"
expect 'TLS 1.2' like "$(grep authorized "$log" | tail -n 1)" '*TLSv1.2*'
both "$tls" "$bot ssl_min_protocol_version=TLSv1.3"

both "$tls" "$url?sslmode=require&channel_binding=require"
both "$tls" "$url?channel_binding=disable"
neither 'channel binding' "$url?sslmode=disable&channel_binding=require"
neither 'channel binding' "$server user=by_text password=hunter2 channel_binding=require"
neither 'channel binding' "$server user=trusted channel_binding=require"

by_cert="$server user=by_cert sslmode=require"
key=rsa:2048 certify client by_cert root
certify client-v3 by_cert root extendedKeyUsage=clientAuth
certify stranger by_cert false-root
openssl pkcs8 -topk8 -in client.key -passout pass:hunter2 -out encrypted.key
openssl rsa -in client.key -traditional -out pkcs1.key 2>/dev/null
openssl rsa -in client.key -traditional -aes256 -passout pass:hunter2 -out outdated.key 2>/dev/null
openssl pkey -in client.key -outform DER -out der.key
cat client.crt encrypted.key >joined.key
chmod 600 ./*.key
for name in client encrypted pkcs1 der joined; do
  both "$tls" "$by_cert sslcert=client.crt sslkey=$name.key sslpassword=hunter2"
done
both "$tls" "$by_cert sslcert=client.crt sslkey=client.key ssl_max_protocol_version=TLSv1.2"
PGSSLCERT=client-v3.crt PGSSLKEY=client-v3.key both "$tls" "$by_cert"
both "$tls" "$bot sslcert=missing.crt"
neither 'valid client certificate' "$by_cert"
neither 'refused the client certificate' "$by_cert sslcert=stranger.crt sslkey=stranger.key"
neither 'not the key of sslcert' "$by_cert sslcert=client.crt sslkey=client-v3.key"
neither sslkey "$by_cert sslcert=client.crt"
neither sslpassword "$by_cert sslcert=client.crt sslkey=encrypted.key sslpassword=not-hunter2"
only_psql 'openssl pkcs8' "$by_cert sslcert=client.crt sslkey=outdated.key sslpassword=hunter2"
install -m 644 client.key open.key
neither 'chmod 600' "$by_cert sslcert=client.crt sslkey=open.key"
newer refused sslcertmode "$bot sslcertmode=require"
cp client.crt "$home/.postgresql/postgresql.crt"
cp client.key "$home/.postgresql/postgresql.key"
both "$tls" "$by_cert"
newer "$tls" '' "$by_cert sslcertmode=require"
newer refused 'valid client certificate' "$by_cert sslcertmode=disable"

serve off
both "$plain" "$bot"
neither 'does not support TLS' "$bot sslmode=require"
neither 'does not support TLS' "$url?ssl=true"
