# shellcheck shell=bash
# Stands before the command $1. It leaves the call in a folder, marks the page's output to say so, and then runs
# each reply that runner/calls.py puts there. The last one exits.

name=$1 state=${BASH_SOURCE[0]%/*}
shift
read -r token shell marks commands <<<"${GUIDECHECK_MARKS-}"
# A job must not pass for a part of the page's shell, whose processes end with it.
unset GUIDECHECK_MARKS GUIDECHECK_STEP GUIDECHECK_SHELL
export -n name state token shell marks commands

real() {
  local path
  path=$(PATH=${PATH//"$state/bin":/} type -P "$1") || { echo "$1: command not found" >&2 && return 127; }
  "$path" "${@:2}"
}

# Descriptor $1 of the page's shell as descriptor $2, also where a program between us has closed it.
borrow() {
  eval "exec $2>&$1" || eval "exec $2<>/proc/$shell/fd/$1"
} 2>/dev/null

refuse() {
  echo "guidecheck: $*" >&2
  exit 255
}

# In a job there is nobody to ask, so the rules are kept as well as they can be from here.
alone() {
  local word named=''
  case $name in
  sbatch) set -- "--comment=${GUIDECHECK_TAG-}+" --mail-type=NONE "$@" ;;
  scancel | qdel)
    for word in "$@"; do
      [[ $word != -* ]] || continue
      named=${word%%[_.[]*}
      [[ $named == "${SLURM_JOB_ID-}" || $named == "${SLURM_ARRAY_JOB_ID-}" || $word == "${PBS_JOBID-}" ]] ||
        grep -qsxF -- "$named" "$state/jobs" || refuse "in a job, $name takes only the ids of the page's own jobs"
    done
    [[ -n $named ]] || refuse "in a job, $name takes only the ids of the page's own jobs"
    ;;
  ssh | scp | sftp | rsync | ssh-copy-id)
    [[ $name == ssh || $name == sftp || $name == ssh-copy-id || $* == *:* ]] || named=none
    for word in "$@"; do
      word=${word#*@}
      { cat "${PBS_NODEFILE:-/dev/null}"; scontrol show hostnames; } 2>/dev/null | grep -qxF -- "${word%%:*}" && named=$word
    done
    [[ -n $named ]] || refuse "in a job, $name reaches only the job's own nodes"
    ;;
  esac
  real "$name" "$@"
  exit
}

if [[ -z $token ]] || ! borrow "$marks" 9; then alone "$@"; fi

call=$(mktemp -d "$state/calls/XXXXXXXX") || refuse "cannot write in the workspace"
{
  printf '%s\0' "$name" "$PWD" "$token" $# "$@"
  for variable in PATH LD_LIBRARY_PATH "${!SLURM_@}" "${!SBATCH_@}" "${!SALLOC_@}" "${!PBS_@}"; do
    printf '%s=%s\0' "$variable" "${!variable}"
  done
} >"$call/0.out" || refuse "cannot write in the workspace"

status=0
for ((turn = 0; ; turn++)); do
  printf '\036%s call %s %s %s\n' "$token" "${call##*/}" "$turn" "$status" >&9
  for ((tries = 0; ; tries++)); do
    [[ ! -e $call/$((turn + 1)).sh ]] || break
    [[ -d $call ]] || exit 255
    # Listing the folder makes NFS forget that the reply was not there.
    if ((tries < 100)); then sleep 0.005; else sleep 0.2 && ls "$call" >/dev/null; fi
  done
  # shellcheck source=/dev/null
  . "$call/$((turn + 1)).sh" 9>&-
  status=$?
done
