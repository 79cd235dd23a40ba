# shellcheck shell=bash
# Helpers for the scripts that install what they need. Source this file; it
# changes to the repository's root.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# Installed tools are kept here between runs.
tools=${FUMEHOOD_DEV_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/fumehood-dev}
mkdir -p "$tools/bin"
PATH=$tools/bin:$PATH

have() { command -v "$1" >/dev/null; }

die() {
  echo "$0: $*" >&2
  exit 1
}

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# alone NAME COMMAND... waits for other scripts that run a command under that name.
alone() { { flock 9 && "${@:2}"; } 9>"$tools/$1.lock"; }

# need_debian PROGRAM PACKAGE installs a Debian package unless PROGRAM is there.
need_debian() {
  have "$1" && return
  have apt-get || die "$1 is missing; install the package $2"
  [ -n "${apt_updated:-}" ] || alone apt as_root apt-get update -qq
  apt_updated=1
  alone apt as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$2" >/dev/null
}

# need_go PROGRAM MODULE@VERSION builds a Go program unless PROGRAM is there.
need_go() {
  have "$1" || GOBIN=$tools/bin go install "$2"
}

# need_conda PROGRAM SPEC installs a conda-forge package unless PROGRAM is
# there. It fails without micromamba or conda, so that a caller can fall back.
need_conda() {
  have "$1" && return
  local conda
  conda=$(command -v micromamba || command -v conda) &&
    "$conda" create -y -q -p "$tools/conda/$1" --override-channels -c conda-forge "$2" >/dev/null &&
    ln -sf "$tools/conda/$1/bin/$1" "$tools/bin/$1"
}

# run_offline NAME [TEST FLAG...] runs the tests in e2e/NAME, whose programs call
# home unless told not to. They get a network namespace with only loopback, a
# fresh HOME, and of this shell's variables only those that offline_env lists.
offline_env=()
run_offline() (
  need_debian ip iproute2
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  chmod 755 "$work"
  mkdir "$work/home"
  CGO_ENABLED=0 go build -buildvcs=false -o "$work/fumehood" .
  CGO_ENABLED=0 go test -c -vet=off -tags "$1" -o "$work/tests" "./e2e/$1"

  isolate=(unshare --net)
  [ "$(id -u)" = 0 ] || isolate+=(--map-current-user --keep-caps)
  cd "e2e/$1" || exit
  "${isolate[@]}" env -i PATH="$PATH:/usr/sbin:/sbin" HOME="$work/home" CI="${CI-}" FUMEHOOD_TEST_BINARY="$work/fumehood" "${offline_env[@]}" \
    sh -c 'ip link set lo up && exec setpriv --ambient-caps=-all "$@"' sh "$work/tests" -test.timeout=30m "${@:2}"
)
