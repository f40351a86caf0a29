# shellcheck shell=sh disable=SC2154
# Sourced by the watched copy of a script, with $__gc_state set. It logs what fails, and lets the script go on.

__gc_log=${GUIDECHECK_TRACE:-$__gc_state/failures}

# On a full disk, a log that lacks a failure would be a pass. With no log, a job is an error.
# A variable in the text of `bash -c` may hold more lines than the page has there.
__gc_report() {
  [ "$2" -le "${__gc_last_line:-$2}" ] || set -- "$1" "$__gc_last_line" "$3"
  echo "$3 $1 $2" >>"$__gc_log" || command -p rm -f -- "$__gc_log"
}

# Text that is given to a shell says on which line of the page it begins.
# shellcheck disable=SC2034,SC3028
[ -z "${BASH_VERSION-}" ] || [ -z "${__gc_first_line-}" ] || __gc_shift=$((__gc_first_line - BASH_LINENO))

# shellcheck source=/dev/null
[ -z "${BASH_VERSION-}" ] || . "$__gc_state/watch.sh"
