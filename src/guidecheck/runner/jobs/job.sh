# shellcheck shell=bash
# Sourced by a bash job script just before its first command, with watch.sh after it. It logs what fails
# to a file in the folder $1, and lets the job go on. The other arguments are the script's functions.

# shellcheck disable=SC2154 # runner/workspace/scripts.py sets it, above this file.
__gc_log=$1/trace.${__gc_job:-0}
# shellcheck disable=SC2034 # watch.sh reads it.
__gc_own=" ${*:2} "
# A job that is run again starts with a clean log. A script that runs itself, as with `srun bash $0`, does not.
[[ ${GUIDECHECK_TRACE-} == "$__gc_log" ]] || echo armed >|"$__gc_log"
export GUIDECHECK_TRACE=$__gc_log

# A job with --export=NONE has not inherited the shims. The folder $1 is two below the one that holds them.
if [[ -z ${GUIDECHECK_TAG-} && -e $1/tag ]]; then
  read -r GUIDECHECK_TAG <"$1/tag"
  export GUIDECHECK_TAG PATH=${1%/*/*}/bin:$PATH
fi

# On a full disk, a log that lacks a failure would be a pass. With no log, the job is an error.
__gc_report() { echo "$3 $1 $2" >>"$__gc_log" || command -p rm -f -- "$__gc_log"; }

# Follows a statement that ended with status $1. With $2, its line, that had to be 0. The script keeps its $?.
# shellcheck disable=SC2154 # watch.sh sets them.
__gc_after() {
  local now=()
  [[ $1 == 0 || -z $2 ]] || __gc_report "$1" "$2" failed
  # A sourced file may have taken our trap. Without -E, a function cannot see what is there.
  [[ ! -o errtrace ]] || eval "now=($(builtin trap -p ERR))"
  [[ ! -o errtrace || ${now[2]-} == "$__gc_handler"* ]] || __gc_theirs=${now[2]:+; ${now[2]}}
  set -E
  builtin trap -- "$__gc_handler$__gc_theirs" ERR
  return "$1"
}
