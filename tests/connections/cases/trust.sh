# shellcheck shell=bash disable=SC2154 # run.sh sets the variables.
# Which certificates of a server are trusted.

tls='primary bot app SSL'
ca="$bot sslmode=verify-ca sslrootcert=root.crt"
full="$bot sslmode=verify-full sslrootcert=root.crt hostaddr=127.0.0.1"

for host in 127.0.0.1 db.test DB.test a.pool.test; do both "$tls" "$full host=$host"; done
for host in other.test good pool.test a.b.pool.test; do neither 'not for the host' "$full host=$host"; done
neither 'host must be given' "$full host=''"
both "$tls" "$ca host=other.test hostaddr=127.0.0.1"
both "$tls" "$ca host='' hostaddr=127.0.0.1"
both "$tls" "$full host=other.test sslmode=require"

# Both ways of finding a chain get the same cases: version 3 has alternative names, and version 1 none.
certify link link root $authority
certify no-authority no-authority root basicConstraints=CA:FALSE
certify old-link old-link root
certify no-signing no-signing root $authority keyUsage=digitalSignature
certify last-link last-link root $authority,pathlen:0
certify too-deep too-deep last-link $authority
certify fenced fenced root $authority 'nameConstraints=permitted;DNS:other.test'
days=-1 certify expired-link expired-link root $authority
days=-1 certify expired-root expired-root self $authority
revoke root >empty.crl
revoke false-root >false.crl
period='-crl_lastupdate 20200101000000Z -crl_nextupdate 20200102000000Z' revoke root >stale.crl
for version in 1 3; do
  extensions=()
  ((version == 3)) && extensions=("$names")
  issue() { certify "$1-$version" db.test "$2" "${extensions[@]}" && serve "$1-$version"; }

  issue direct root
  for mode in prefer require; do both "$tls" "$bot sslmode=$mode channel_binding=require"; done
  both "$tls" "$full host=db.test"
  both "$tls" "$full host=db.test ssl_max_protocol_version=TLSv1.2"
  neither 'not for the host' "$full host=other.test"
  neither certificate "$ca sslrootcert=false-root.crt"
  revoke root "direct-$version" >revoked.crl
  both "$tls" "$ca sslcrl=empty.crl"
  neither revoked "$ca sslcrl=revoked.crl"
  for list in false stale; do neither 'no current list' "$ca sslcrl=$list.crl"; done

  issue linked link
  both "$tls" "$full host=db.test"
  only_turnkit "$tls" "$ca sslrootcert=link.crt"
  cat link.crt root.crt >bundle.crt
  { revoke link && revoke root; } >both.crl
  { revoke link && revoke root link; } >link-revoked.crl
  both "$tls" "$ca sslrootcert=bundle.crt sslcrl=both.crl"
  neither revoked "$ca sslrootcert=bundle.crt sslcrl=link-revoked.crl"
  neither 'no current list' "$ca sslcrl=empty.crl"

  issue own self
  both "$tls" "$full host=db.test sslrootcert=own-$version.crt"
  neither certificate "$ca"

  days=-1 issue expired root
  both "$tls" "$bot sslmode=require"
  neither expired "$ca"
  issue under-expired-root expired-root
  neither certificate "$ca sslrootcert=expired-root.crt"
  for issuer in no-authority old-link no-signing too-deep fenced expired-link; do
    issue "under-$issuer" $issuer
    neither certificate "$full host=db.test"
  done
done

serve good
mkdir lists
revoke root good >lists/root.crl
openssl rehash lists
neither revoked "$ca sslcrldir=lists"
cp empty.crl lists/root.crl
PGSSLCRLDIR=lists both "$tls" "$ca"
only_psql sslcrl "$ca sslcrl=missing.crl"
revoke root good >"$home/.postgresql/root.crl"
neither revoked "$ca"
rm "$home/.postgresql/root.crl"

# What `openssl req -x509` makes is marked as an authority.
key=rsa:2048 certify manual db.test self $authority
serve manual
both "$tls" "$full host=db.test sslrootcert=manual.crt channel_binding=require"
certify marked 127.0.0.1 root $authority
serve marked
both "$tls" "$full"
certify for-clients db.test root "$names" extendedKeyUsage=clientAuth
serve for-clients
neither certificate "$ca"
certify common-name db.test fenced basicConstraints=CA:FALSE
serve common-name
neither certificate "$full host=db.test"

# Channel binding hashes the certificate with the function of its signature.
key=rsa:2048 certify rsa-root rsa-root self $authority
for signed in root:-sha384 rsa-root:-sha512 'rsa-root:-sha384 -sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:digest'; do
  name=signed-$RANDOM
  signature=${signed#*:} certify "$name" db.test "${signed%%:*}" "$names"
  serve "$name"
  both "$tls" "$ca sslrootcert=${signed%%:*}.crt channel_binding=require"
done

# A key that turnkit cannot check is no reason to go without TLS.
key='ec -pkeyopt ec_paramgen_curve:P-521' certify p521 db.test root "$names"
serve p521
only_psql 'key or cipher' "$bot"
