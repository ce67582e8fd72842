# shellcheck shell=bash
# Installs what is missing, and defines `bazel`. Sourced by ./dev and its commands, which set $root.
# Standard output is left alone: it belongs to the command that ./dev runs.
: "${root:?}"

cache=${XDG_CACHE_HOME:-$HOME/.cache}/opblame
export OPBLAME_TOOLS=$cache/tools/bin
export OPBLAME_SHARED=${OPBLAME_SHARED:-$(dirname "$root")/shared}

# Installs those of the named Debian packages that are missing.
apt_install() {
  local package missing=() sudo=() installed
  installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
  for package; do
    grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ! command -v apt-get >/dev/null; then
    echo "dev: set-up needs Debian's apt-get, to install: ${missing[*]}" >&2
    exit 2
  fi
  ((EUID == 0)) || sudo=(sudo)
  echo "dev: installing ${missing[*]}" >&2
  "${sudo[@]}" apt-get update -qq >&2
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 </dev/null
}

# Installs the Debian packages that tools/packages.txt lists for these purposes.
apt_install_for() {
  local packages
  mapfile -t packages < <(awk -v purposes=" $* " 'index(purposes, " " $1 " ") { print $2 }' \
    "$root/tools/packages.txt")
  apt_install "${packages[@]}"
}

# Makes $cache/NAME hold the given conda-forge packages. Fails where micromamba is missing.
conda_install() {
  local prefix=$cache/$1
  shift
  [[ -f $prefix/.packages && $(<"$prefix/.packages") == "$*" ]] && return
  command -v micromamba >/dev/null || return 1
  echo "dev: installing $* from conda-forge" >&2
  rm -rf "$prefix"
  if ! micromamba create -q -y -p "$prefix" --override-channels -c conda-forge "$@" >&2 </dev/null; then
    # With -q it does not say why.
    echo "dev: micromamba failed; to see why, run: micromamba search -c conda-forge $1" >&2
    return 1
  fi
  echo "$*" >"$prefix/.packages"
}

# Makes $cache/node hold Node.js, and the packages that a folder's package-lock.json names.
install_node_packages() {
  local source=$root/$1 prefix=$cache/node
  command -v node >/dev/null || apt_install nodejs
  if ! cmp -s "$source/package-lock.json" "$prefix/.packages"; then
    command -v npm >/dev/null || apt_install npm
    echo "dev: installing the npm packages of $1" >&2
    mkdir -p "$prefix"
    cp "$source"/package{,-lock}.json "$prefix"
    (cd "$prefix" && npm ci --ignore-scripts --no-audit --no-fund >&2 </dev/null)
    cp "$source/package-lock.json" "$prefix/.packages"
  fi
  # Tests have a plain PATH, which a version manager's Node.js is not on.
  ln -sf "$(node --print process.execPath)" "$prefix/node"
}

install_conda_tools() {
  conda_install tools biome=2.4.10 buf=1.66.0 buildifier=8.5.1 grpcurl=1.9.3 mypy=2.3.0 ruff=0.16.9
}

install_build_tools() {
  apt_install_for build
  # shellcheck source=tools/bazel.sh
  source "$root/tools/bazel.sh"
  if conda_install bazel bazel=7.7.1; then
    use_conda_bazel
  else
    apt_install_for bazel-fallback
    use_debian_bazel
  fi
}
