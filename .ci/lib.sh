# shellcheck shell=bash
# Functions for the steps: `source .ci/lib.sh`.

# Installs those of the named Debian packages that are missing.
apt_install() {
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
}

# Runs `npm ci` in a folder, unless it is current.
npm_install() {
  [[ -f $1/node_modules/.package-lock.json && ! $1/package-lock.json -nt $1/node_modules/.package-lock.json ]] ||
    (cd "$1" && npm ci --include=dev --no-audit --no-fund)
}

# Builds the workspace's programs and examples. These targets have the features of `cargo test`, and reuse its build.
build_programs() {
  cargo build --quiet --locked --workspace --lib --bins --examples
}
