# shellcheck shell=bash disable=SC2154
# Starts a page's job on its node, in the page's home and, if the page is confined, in its confinement.
#   start.sh script FOLDER SHELL ARGUMENT...   runs the script that FOLDER holds. SHELL is the value of -S, or empty.
#   start.sh task FOLDER COMMAND...            runs a command for qrsh.
# start.py puts the queues' shells before this file.

kind=$1 folder=$2 state=${0%/*}
shift 2
[[ ! . -ef ${HOME-} ]] || cd "${state%/*}/home" || exit
export HOME=${state%/*}/home GUIDECHECK_STATE=$state PATH=$state/bin:$PATH GUIDECHECK_SGE_TASK=${JOB_ID-}
[[ ${SGE_TASK_ID-} != [0-9]* ]] || GUIDECHECK_SGE_TASK+=.$SGE_TASK_ID
# A profile may set PATH anew. Without a tag, runner/jobs/job.sh puts the shims back.
unset GUIDECHECK_TAG

if [[ -n $folder ]]; then
  # `exit 99` has a job run again, and could do so for ever. history.py has the same number.
  echo >>"$folder/starts.$GUIDECHECK_SGE_TASK"
  (($(wc -l <"$folder/starts.$GUIDECHECK_SGE_TASK") <= 5)) || exit 1
fi

if [[ $kind == script ]]; then
  read -r mode shell <<<"${queues[${QUEUE:-?}]:-unix_behavior /bin/bash}"
  shell=${1:-$shell} program=$folder/program through=()
  shift
  read -r first <"$program"
  if [[ ($mode == unix_behavior || $shell == /usr/bin/env) && $first =~ ^#![[:space:]]*([^[:space:]]*/env[[:space:]]+(-S[[:space:]]+)?)?([^[:space:]]+) ]]; then
    name=${BASH_REMATCH[3]##*/}
  elif name=${shell##*/} && [[ " $login_shells " == *" $name "* ]]; then
    # shellcheck disable=SC2016
    through=(/bin/bash -p -c 'exec -a "-${0##*/}" "$0" "$@"' "$shell")
  else
    through=("$shell")
  fi
  if [[ -e $folder/watched && $name =~ ^(ba|da)?sh$ ]]; then
    program=$folder/watched
  else
    echo armed >"$folder/trace.$GUIDECHECK_SGE_TASK"
  fi
  [[ -x $program ]] || chmod +x "$program"
  [[ $shell != /usr/bin/env ]] || shell=/bin/bash
  export JOB_SCRIPT=$program SHELL=$shell
  set -- "${through[@]}" "$program" "$@"
fi

if [[ -e $state/confinement/clients.sh ]]; then
  set -- /bin/bash -p "$state/confinement/launch" "$kind" "$@"
  # MPI calls qrsh by its full path, past the shim.
  if [[ -n $folder && ${NHOSTS:-1} != 1 ]]; then
    echo "other MPI starts its ranks on a job's other hosts through Grid Engine" >>"$state/confinement/logs/$JOB_ID@$HOSTNAME"
  fi
fi
[[ $kind == task && -n $folder ]] || exec "$@"

# Now and then, qrsh misses the end of its job and ends with 1. shim.sh goes by this instead.
"$@"
status=$?
echo "$status" >"$folder/status"
exit "$status"
