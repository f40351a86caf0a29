# shellcheck shell=bash disable=SC2154
# Runs a command confined: launch KIND COMMAND... KIND is login, script (a batch job's) or task (one of a job's).
# confine.py puts the #! line, the settings and python.sh before this file.

kind=$1
shift
log=$here/logs/${job%%[.[]*}@$HOSTNAME
[[ $kind != login ]] || log=$here/logs/login@

# What this job submits must pass through the shims, even if it has inherited nothing.
if [[ $kind == script && :$PATH: != *":${here%/*}/bin:"* ]]; then export PATH=${here%/*}/bin:$PATH; fi

if ! find_python; then
  echo "none it has no python3" >>"$log"
  exec "$@"
fi

set_libraries_aside
# A job may have thousands of tasks, and seldom one that calls the scheduler.
unset GUIDECHECK_BROKER
if [[ -n $setuid_clients && $kind != task ]]; then
  export GUIDECHECK_BROKER=guidecheck-$$-$RANDOM$RANDOM
  ("$python" -ISB "$here/broker.py" serve "$$" "$setuid_clients" </dev/null >/dev/null 2>&1 &)
fi
exec "$python" -ISB "$here/launcher.py" "$here" "$log" "$mechanism" "$temporary" "$kind" "$@"
