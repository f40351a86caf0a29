# shellcheck shell=sh disable=SC2154
# Sourced by a job's script just before its first command, and followed by script.sh. It starts a log of what fails,
# in the folder $__gc_folder. runner/workspace/scripts.py sets $__gc_job, above this file.

__gc_log=$__gc_folder/trace.${__gc_job:-0}
# A job that is run again starts with a clean log. A script that runs itself, as with `srun bash $0`, does not.
if [ "${GUIDECHECK_TRACE-}" != "$__gc_log" ]; then
  echo armed >|"$__gc_log"
  # ends.py reads this mark. The script's own trap may take this one's place.
  __gc_ended=$__gc_folder/ended
  [ ! -e "$__gc_ended" ] || trap '{ echo >>"$__gc_ended" || :; } 2>/dev/null' EXIT
fi
export GUIDECHECK_TRACE="$__gc_log"
# For a task that inherits no variable of ours. find_trace.sh reads it.
echo "$__gc_log" >|"$__gc_state/trace-of.${__gc_job:-0}"

# A job with --export=NONE has not inherited the shims.
if [ -z "${GUIDECHECK_TAG-}" ] && [ -e "$__gc_folder/tag" ]; then
  read -r GUIDECHECK_TAG <"$__gc_folder/tag"
  export GUIDECHECK_TAG PATH="$__gc_state/bin:$PATH"
fi

# Reports a command that is still in the background as the job ends, if it stands on line $2 or later.
__gc_unawaited() {
  while [ -n "$__gc_started" ]; do
    __gc_entry=${__gc_started#*:} __gc_started=${__gc_started#* }
    [ "${__gc_entry%%:*}" -lt "$2" ] || __gc_report 1 "${__gc_entry%%:*}" left
  done
  return "$1"
}
