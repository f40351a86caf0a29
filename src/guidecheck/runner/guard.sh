# shellcheck shell=bash
# Runs the shadow of a step or a job script (see syntax/writes.py), in a subshell that is thrown away.
# It prints "LINE PATH" for each place that would be written, with links resolved.

set -f +eu
__gc_here=$PWD __gc_there=${OLDPWD:-$PWD}

# Expand a word. Under `set -u`, one that has an unset variable in it gives nothing.
__gc_words() { (eval "printf '%s\n' $1") 2>/dev/null; }

__gc_set() {
  local __gc_value
  if __gc_value=$(__gc_words "$2"); then printf -v "$1" %s "${__gc_value%%$'\n'*}" 2>/dev/null; else unset "$1"; fi
}

__gc_cd() {
  local to
  to=$(__gc_words "$1") || to=$HOME
  case $to in
  -) to=$__gc_there ;;
  '') to=$HOME ;;
  /*) ;;
  *) to=$__gc_here/$to ;;
  esac
  __gc_there=$__gc_here __gc_here=$to PWD=$to
}

# $2 is "name" if a link itself is meant, and not what it points to.
__gc_write() {
  local path
  __gc_words "$3" | while IFS= read -r path; do
    [[ -n $path ]] || continue
    [[ $path == /* ]] || path=$__gc_here/$path
    if [[ $2 == name && -L $path ]]; then
      path=$(command readlink -m -- "${path%/*}/")/${path##*/}
    else
      path=$(command readlink -m -- "$path")
    fi
    printf '%s %s\n' "$1" "$path"
  done
}

printf '0 %s\n' "$(command readlink -m -- "${TMPDIR:-/tmp}")"
