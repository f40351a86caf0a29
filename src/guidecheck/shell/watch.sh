# shellcheck shell=bash disable=SC2154
# Sees the commands that fail unguarded, in a page's shell and in a job script. syntax/instrument.py puts the
# calls into the text. Whoever loads this defines `__gc_report STATUS LINE KIND`.
# It must work under `set -eu`, and on bash 4.2.

__gc_pid=$BASHPID __gc_shift=0 __gc_theirs=''
__gc_functions=" main ${__gc_own-} "
# shellcheck disable=SC2016
__gc_handler='{ __gc_error "$?" "$LINENO" "$BASH_COMMAND" && :; } 2>/dev/null'

# Called when PATH may have changed. The runner puts its own in its place.
__gc_refresh() { :; }

__gc_return() { return "$1"; }

# Failures count in this subshell too, which begins on line $1. bash's own count of lines is off by $__gc_shift.
__gc_arm() {
  local status=$?
  __gc_pid=$BASHPID __gc_shift=$(($1 - BASH_LINENO[0]))
  return "$status"
}

__gc_failed() {
  [[ $BASHPID != "$__gc_pid" ]] || __gc_report "$1" "$2" failed
  return "$1"
}

__gc_error() {
  local frame line=$2 counter='^(\(\(|let ).*(\+\+|--|[^=!<>]=[^=])'
  [[ $BASHPID == "$__gc_pid" ]] || return "$1"
  # Under `set -e` any failure is the end. Otherwise a sourced file, or a function that came from one, counts
  # by its status alone; `((n++))` from 0 has not failed.
  [[ -o errexit || ! $3 =~ $counter ]] || return "$1"
  for ((frame = 1; frame < ${#FUNCNAME[@]}; frame++)); do
    if [[ $__gc_functions != *" ${FUNCNAME[frame]} "* ]]; then
      [[ -o errexit ]] || return "$1"
      line=${BASH_LINENO[frame]}
    fi
  done
  __gc_report "$1" "$((line + __gc_shift))" failed
  return "$1"
}

# The text's own ERR trap runs after ours.
__gc_trap() {
  local IFS=' '
  "$@" || return
  [[ " ${*:2} " == *" "[Ee][Rr][Rr]" "* && $2 != -[lp] ]] || return 0
  [[ $2 != -- ]] || shift
  [[ $2 != - && ${2^^} != ERR ]] || set -- trap ''
  __gc_theirs=${2:+; $2}
  builtin trap -- "$__gc_handler$__gc_theirs" ERR
}

__gc_exit() {
  local status=$?
  status=${2-$status}
  [[ $status == 0 || $BASHPID != "$$" ]] || __gc_report "$status" "$((BASH_LINENO[0] + __gc_shift))" exit
  builtin exit "$status"
}

# Run `module ...` or `ml ...`, and judge a load by what is loaded afterwards.
__gc_module() {
  local __gc_before=${LOADEDMODULES-} __gc_name __gc_names=()
  if [[ $- == *i* && $(type -t "$1") == alias ]]; then eval "$1" '"${@:2}"'; else "$@"; fi || return
  __gc_refresh
  [[ $1 == ml ]] && __gc_name=load || __gc_name=
  shift
  while [[ ${1-} == -* ]]; do shift; done
  case ${1-} in
  load | add) shift ;;
  swap | switch | sw) (($# < 2)) || shift "$(($# - 1))" ;;
  av | avail | list | spider | purge | reset | restore | save | savelist | show | display | help | whatis | keyword | \
    key | search | use | unuse | unload | rm | del | update | refresh | reload | overview | ov | describe | disable | \
    is-* | try-* | load-any | load_any | category | tablelist | [rs]) return 0 ;;
  *) [[ -n $__gc_name ]] || return 0 ;;
  esac
  for __gc_name in "$@"; do
    [[ $__gc_name == [-+~]* || $__gc_name == *=* ]] || __gc_names+=("${__gc_name%/}")
  done
  for __gc_name in ${__gc_names[@]+"${__gc_names[@]}"}; do
    __gc_loaded "${__gc_name%/default}" "$__gc_before" "${#__gc_names[@]}" && continue
    echo "guidecheck: the module command returned 0, but $__gc_name is not loaded" >&2
    return 1
  done
}

# Whether the module $1 is loaded. $2 was loaded before the command, which named $3 modules.
__gc_loaded() {
  local entry new=0 IFS=:
  for entry in ${LOADEDMODULES-}; do
    [[ $entry != "$1" && $entry != "$1"/* && ($1 != */* || $entry != "$1"[.-]*) ]] || return 0
    [[ :$2: == *":$entry:"* ]] || new=$((new + 1))
  done
  IFS=$' \t\n'
  # An alias loads under another name. Lmod and Modules 4 can be asked; older ones answer 0 to anything.
  ((new >= $3)) && [[ $3 == 1 ]] && return 0
  if [[ -n ${LMOD_CMD-}${MODULES_CMD-} ]]; then module is-loaded "$1" >/dev/null 2>&1; else ((new >= $3)); fi
}

set -E
# shellcheck disable=SC2064
trap "$__gc_handler" ERR
