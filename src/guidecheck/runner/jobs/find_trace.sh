# shellcheck shell=sh disable=SC2154
# Finds the log of the job $__gc_job for a task that has not inherited its name, as under `srun --export=NONE`.

if [ -z "${GUIDECHECK_TRACE-}" ] && [ -n "$__gc_job" ] && [ -e "$__gc_state/trace-of.$__gc_job" ]; then
  read -r GUIDECHECK_TRACE <"$__gc_state/trace-of.$__gc_job"
  export GUIDECHECK_TRACE
fi
