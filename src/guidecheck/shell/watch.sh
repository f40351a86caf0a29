# shellcheck shell=bash disable=SC2154
# Sets an ERR trap for the failures that no check can see: those under `set -e`, which ends the shell first, and those
# in text that has no checks. It is loaded after checks.sh, and must work under `set -eu`, and on bash 4.2.
#
# $__gc_unchecked lists the lines that have no checks, or is `all`. $__gc_functions lists the text's functions, as
# `Instrumented` does. bash's own count of lines is off by $__gc_shift.

__gc_pid=$BASHPID __gc_theirs=''
: "${__gc_shift:=0} ${__gc_unchecked:=} ${__gc_functions:=}"
# shellcheck disable=SC2016
__gc_handler='{ __gc_error "$?" "$LINENO" "$BASH_COMMAND" "$_" && :; } 2>/dev/null'
# An interactive bash counts a function's lines from its start, which is 0 or 1 by its version.
__gc_count() { __gc_origin=$LINENO; }
__gc_count

__gc_error() {
  local frame entry line=$(($2 + __gc_shift)) counter='^(\(\(|let ).*(\+\+|--|[^=!<>]=[^=])' is_unchecked=''
  [[ -o errexit || ($BASHPID == "$__gc_pid" && ! $3 =~ $counter) ]] || return "$1"
  for ((frame = ${#FUNCNAME[@]} - 1; frame > 0; frame--)); do
    [[ ${FUNCNAME[frame]} != main ]] || continue
    if [[ " $__gc_functions" != *" ${FUNCNAME[frame]}:"* ]]; then
      # A library's file or function counts by its status, unless it ends the shell. Then its call is blamed.
      [[ -o errexit && $BASHPID == "$__gc_pid" ]] || return "$1"
      break
    fi
    entry=" $__gc_functions" && entry=${entry##*" ${FUNCNAME[frame]}:"} && entry=${entry%% *}
    is_unchecked=${entry#*:}
  done
  ((frame > 0)) && line=${BASH_LINENO[frame]} || line=$2
  if [[ $- == *i* && -n ${entry-} ]]; then ((line += ${entry%:*} - __gc_origin)); else ((line += __gc_shift)); fi
  if [[ -o errexit && $BASHPID == "$__gc_pid" ]]; then
    __gc_report "$1" "$line" failed
  elif [[ -o errexit || -n $is_unchecked || $__gc_unchecked == all || " $__gc_unchecked " == *" $line "* ]]; then
    __gc_failed "$1" "$line"
  fi
  return "$1"
}

# Runs a `trap` command so that an ERR trap which it sets runs after ours, and does not replace it.
__gc_trap() {
  local IFS=' '
  "$@" || return
  [[ " ${*:2} " == *" "[Ee][Rr][Rr]" "* && $2 != -[lp] ]] || return 0
  [[ $2 != -- ]] || shift
  [[ $2 != - && ${2^^} != ERR ]] || set -- trap ''
  __gc_theirs=${2:+; $2}
  builtin trap -- "$__gc_handler$__gc_theirs" ERR
}

set -E
# shellcheck disable=SC2064
trap "$__gc_handler" ERR
