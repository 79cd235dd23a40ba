# shellcheck shell=sh
# Sourced before the Action starts any program, since the step holds the secret
# inputs. Earlier steps often put the checkout on PATH, as node_modules/.bin,
# and a pull request chooses what is there. Only the shell's builtins are used.

# real prints a directory's path without links.
real() { (CDPATH='' cd -P -- "$1" 2>/dev/null && pwd -P); }

checkout=$(real "${GITHUB_WORKSPACE:-.}") || checkout=$(pwd -P)

# in_checkout succeeds if a path is relative, or passes through the checkout.
in_checkout() {
  case $1 in
  /* | [A-Za-z]:[/\\]*) rest=$1 ;;
  *) return 0 ;;
  esac
  while [ -n "$rest" ]; do
    case $(real "$rest")/ in "$checkout"/*) return 0 ;; esac
    case $rest in */*) rest=${rest%/*} ;; *) rest= ;; esac
  done
  return 1
}

entries=$PATH: kept=
while [ -n "$entries" ]; do
  in_checkout "${entries%%:*}" || kept=${kept:+$kept:}${entries%%:*}
  entries=${entries#*:}
done
PATH=${kept:-/usr/bin:/bin}
