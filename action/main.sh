#!/usr/bin/env bash
# The Action's one step: find the binary and become it, so that the signals of
# a cancellation, which go to this process alone, reach the supervisor.
set -euo pipefail

root=${BASH_SOURCE[0]%main.sh}..
# shellcheck source=action/environment.sh
. "$root/action/environment.sh"
root=$(real "$root")
releases=${FUMEHOOD_RELEASE_URL:-https://github.com/fumehood/fumehood/releases/download}

# die takes text of our own, never an input, which could hold a workflow command.
die() {
  echo "::error title=Fumehood::$*"
  [ -z "${GITHUB_OUTPUT:-}" ] || echo "outcome=error" >>"$GITHUB_OUTPUT"
  exit 125
}

# helper runs a slow program without the inputs, some of which are secrets, and
# without a variable that points into the checkout, such as a GOCACHE that the
# pull request could fill. It runs in the background because bash holds a signal
# back until a foreground child has ended.
helper() {
  (
    unset "${!INPUT_@}"
    cd /
    for name in $(compgen -e); do
      [[ $name == PATH || ${!name} != *"$checkout"* && ${!name} != *"${GITHUB_WORKSPACE:-$checkout}"* ]] || unset "$name"
    done
    exec "$@"
  ) &
  wait $!
}

# could_be_replaced succeeds if a pull request may have chosen this file. Under
# "uses: ./" it has chosen this script as well, and there is nothing to guard.
could_be_replaced() {
  case ${GITHUB_EVENT_NAME:-}${INPUT_PR:+ pull_request} in
  *pull_request* | issue_comment | workflow_run | merge_group) in_checkout "$1" && ! in_checkout "$root" ;;
  *) return 1 ;;
  esac
}

cancel() {
  # shellcheck disable=SC2046 # one word for each process
  kill $(jobs -p) 2>/dev/null || true
  exit "$1"
}

# platform prints this machine's GOOS_GOARCH.
platform() {
  case $(uname -s) in
  Linux) printf linux_ ;;
  Darwin) printf darwin_ ;;
  MINGW* | MSYS*) printf windows_ ;;
  *) printf unknown_ ;;
  esac
  case $(uname -m) in
  x86_64) echo amd64 ;;
  aarch64 | arm64) echo arm64 ;;
  *) echo unknown ;;
  esac
}

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

# download unpacks the pinned release into $work. It fails where there is none
# to be had, and ends the step where there is one that differs from the pin.
download() {
  local want name version
  read -r want name < <(tr -d '\r' <"$root/action/checksums.txt" | grep "^[^#].*_$(platform)\.") || return
  version=${name#fumehood_}
  version=v${version%%_*}
  echo "fumehood: downloading $name" >&2
  if ! helper curl -q --fail --silent --show-error --location --connect-timeout 20 --max-time 300 \
    --retry 2 --output "$work/$name" "$releases/$version/$name"; then
    echo "::warning title=Fumehood::Could not download $name."
    return 1
  fi
  [ "$(sha256 <"$work/$name")" = "$want" ] ||
    die "The checksum of $name is not the one in action/checksums.txt, so it was not run. Check FUMEHOOD_RELEASE_URL if you set it; otherwise report this."
  case $name in
  *.zip) (cd "$work" && unzip -q "$name") ;;
  *) (cd "$work" && tar -xzf "$name") ;;
  esac || die "Could not unpack $name."
}

# build compiles the Action's own tree, whose go.sum pins every dependency. It
# overrides what an earlier step may have set up for the project under review.
build() {
  command -v go >/dev/null ||
    die "No release could be used, and there is no Go to build from source. Add actions/setup-go before this step, or install fumehood and set the input 'binary'."
  echo "fumehood: building from source" >&2
  helper env CGO_ENABLED=0 GOOS= GOARCH= GOFLAGS=-mod=readonly GOWORK=off GOTOOLCHAIN=auto \
    go -C "$root" build -buildvcs=false -o "$binary" . ||
    die "Building from source failed; Go's message is above. Pin the Action to a release, or set the input 'binary'."
}

trap 'cancel 130' INT
trap 'cancel 143' TERM

if [ -n "${INPUT_BINARY:-}" ]; then
  binary=$(type -P -- "$INPUT_BINARY") && [ -f "$binary" ] && [ -x "$binary" ] ||
    die "The input 'binary' names no executable file. Give a path, or a name on PATH."
  ! could_be_replaced "$binary" ||
    die "The input 'binary' names a file in the checkout, which a pull request can replace. Install it elsewhere, such as in RUNNER_TEMP."
else
  work=$(mktemp -d "${RUNNER_TEMP:-${TMPDIR:-/tmp}}/fumehood-action.XXXXXX")
  binary=$work/fumehood
  [[ $(platform) != windows_* ]] || binary=$binary.exe
  download || build
fi
exec "$binary" action
