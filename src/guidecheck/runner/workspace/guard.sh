# shellcheck shell=bash
# Runs the shadow of a step or a job script (see blocks/writes.py), in a subshell that is thrown away.
# It prints "LINE PATH" for each place that would be written, with links resolved, and "rLINE PATH" for each that
# would be read. The array __gc_ours holds the folders that the page may write in.

set -f +eu
__gc_here=$PWD __gc_there=${OLDPWD:-$PWD}

# In a container, the page's own folders may have other paths too. wrapper.sh lists them.
IFS=: read -ra __gc_bound <<<"${GUIDECHECK_BOUND-}"
__gc_ours+=("${__gc_bound[@]}")
for __gc_item in "${__gc_bound[@]}"; do printf '0 %s\n' "$__gc_item"; done

# Succeeds if the path $1 is a part of a container's image, and no file of the site's.
__gc_is_in_image() {
  [[ -n ${GUIDECHECK_BOUND+set} ]] || return 1
  while [[ ! -e $1 && $1 == /* ]]; do set -- "${1%/*}"; done
  [[ $(command stat -c %m -- "${1:-/}" 2>/dev/null) == / ]]
}

# Expand a word. Under `set -u`, one that has an unset variable in it gives nothing.
__gc_words() { (eval "printf '%s\n' $1") 2>/dev/null; }

__gc_set() {
  local __gc_value
  if __gc_value=$(__gc_words "$2"); then printf -v "$1" %s "${__gc_value%%$'\n'*}" 2>/dev/null; else unset "$1"; fi
}

# The values of a loop, and one turn of it. A long list is cut short.
__gc_items() { __gc_words "$1" | command -p head -n 20; }
# shellcheck disable=SC2154
__gc_take() { printf -v "$1" %s "${__gc_item:-unknown}" 2>/dev/null; }

__gc_cd() {
  local to folder is_there=''
  to=$(__gc_words "$1") || to=$HOME
  case $to in
  -) to=$__gc_there ;;
  '') to=$HOME ;;
  /*) ;;
  *) to=$__gc_here/$to ;;
  esac
  # A folder of the page's own may be made by then. Any other that is missing stays so, and the cd fails.
  # shellcheck disable=SC2154
  for folder in "${__gc_ours[@]}"; do
    [[ ! -d $to && $(command readlink -m -- "$to")/ != "$folder"/* ]] || { is_there=1 && break; }
  done
  [[ -n $is_there ]] || return 0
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
    __gc_is_in_image "$path" || printf '%s %s\n' "$1" "$path"
  done
}

__gc_read() {
  [[ -z ${__gc_reads-} ]] || __gc_write "r$1" through "$2"
}

printf '0 %s\n' "$(command readlink -m -- "${TMPDIR:-/tmp}")"
