# shellcheck shell=bash
# Makes the certificates for the cases, in the current folder.

# certify NAME COMMON_NAME ISSUER [EXTENSION...] writes NAME.key, and NAME.crt with its chain.
# With no extension the certificate is of X.509 version 1, as in PostgreSQL's manual (before OpenSSL 3.2).
certify() {
  local name=$1 issuer=$3 signer=(-CA "$3.crt" -CAkey "$3.key") extensions=()
  [ "$issuer" = self ] && signer=(-key "$name.key")
  (($# > 3)) && printf '%s\n' "${@:4}" >extensions && extensions=(-extfile extensions)
  # shellcheck disable=SC2086 # These hold several arguments.
  {
    openssl req -new -nodes -newkey ${key:-ec -pkeyopt ec_paramgen_curve:P-256} -subj "/CN=$2" -keyout "$name.key" -out request &&
      openssl x509 -req -in request -days "${days:-2}" "${signer[@]}" "${extensions[@]}" ${signature-} -out "$name.crt"
  } 2>openssl.log || { cat openssl.log >&2; exit 1; }
  [[ $issuer == self || $issuer == *root ]] || cat "$issuer.crt" >>"$name.crt"
}

# revoke ISSUER [NAME...] prints the issuer's revocation list.
revoke() {
  local name ca=(openssl ca -config ca.conf -cert "$1.crt" -keyfile "$1.key")
  printf '[ca]\ndefault_ca = own\n[own]\ndatabase = index\ndefault_md = sha256\n' >ca.conf
  : >index
  for name in "${@:2}"; do "${ca[@]}" -revoke "$name.crt" 2>/dev/null; done
  # shellcheck disable=SC2086 # It holds several arguments.
  "${ca[@]}" -gencrl ${period:--crldays 2} 2>/dev/null
}

authority=basicConstraints=critical,CA:TRUE
names=subjectAltName=IP:127.0.0.1,DNS:db.test,DNS:*.pool.test
certify root root self $authority
# It has the name of the real root, so only a signature tells them apart.
certify false-root root self $authority
certify good good root "$names"
