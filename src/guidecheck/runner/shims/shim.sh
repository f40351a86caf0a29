# shellcheck shell=bash
# Stands before the command $1. It leaves the call in a folder, marks the page's output to say so, and then runs
# each reply that runner/shims/call.py puts there. The last one exits.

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

# A copy of the job script $1 in the folder $2, without mail. A bash script logs what fails in it.
copy_script() {
  mkdir "$2/script" && cat -- "$1" >"$2/original" || return
  echo "${GUIDECHECK_TAG-}" >"$2/tag"
  local line prelude='' functions mail='^(#SBATCH.*)[[:blank:]]--mail-(type|user)[= ]+[^[:blank:]]*(.*)'
  [[ $name != qsub ]] || mail='^(#PBS.*)[[:blank:]]-(m|M)[[:blank:]]*[^[:blank:]]+(.*)'
  if head -n 1 -- "$1" | grep -qw bash; then
    functions=$(sed -nE 's/^\s*(function\s+([-_[:alnum:]]+)|([-_[:alnum:]]+)\s*\(\)).*/\2\3/p' -- "$1" | tr '\n' ' ')
    printf -v prelude '. %q %q %s; ' "$state/job.sh" "$2" "$functions"
  fi
  if [[ $name == qsub && -e $state/pbs_start.sh ]] && ! head -n 1 -- "$1" | grep '^#!' | grep -qvwE '(ba|da|k|z)?sh'; then
    printf -v prelude '. %q; %s' "$state/pbs_start.sh" "$prelude"
  fi
  while IFS= read -r line || [[ -n $line ]]; do
    while [[ $line =~ $mail ]]; do line=${BASH_REMATCH[1]}${BASH_REMATCH[3]}; done
    [[ -z $prelude || $line =~ ^[[:space:]]*(#|$) ]] || line=$prelude$line prelude='' watched=${2##*/}
    printf '%s\n' "$line"
  done <"$1" >"$2/script/${1##*/}"
}

submit_alone() {
  local options=() forced=() word folder watched='' status
  [[ ! -e $state/forced ]] || mapfile -t forced <"$state/forced"
  # The options end at the script. Where none is found, ours go first.
  while (($#)) && ! [[ -f $1 && $(head -c 2 -- "$1") == '#!' ]]; do
    case $1 in
    --mail-type | --mail-user) shift ;;
    --mail-type=* | --mail-user=*) ;;
    -[Jeio] | --job-name) options+=("$1" "${2-}") && shift ;;
    *) options+=("$1") ;;
    esac
    shift
  done
  if (($#)) && folder=$(mktemp -d "$state/calls/XXXXXXXX") && copy_script "$1" "$folder"; then
    set -- "${options[@]}" "${forced[@]}" "--comment=${GUIDECHECK_TAG-}+$watched" "$folder/script/${1##*/}" "${@:2}"
  else
    set -- "${forced[@]}" "--comment=${GUIDECHECK_TAG-}+" "${options[@]}" "$@"
  fi
  word=$(real sbatch "$@")
  status=$?
  [[ -z $word ]] || printf '%s\n' "$word"
  [[ ! $word =~ ^(Submitted batch job )?([0-9]+) ]] || echo "${BASH_REMATCH[2]}" >>"$state/jobs"
  exit "$status"
}

# The job is found by its folder, and is held to the time limit from outside.
qsub_alone() {
  local options=() forced=() word folder watched='' status
  [[ ! -e $state/forced.qsub ]] || mapfile -t forced <"$state/forced.qsub"
  while (($#)) && [[ ! -f $1 ]]; do
    case $1 in
    -[mM]) shift ;;
    -[Neo]) options+=("$1" "${2-}") && shift ;;
    *) options+=("$1") ;;
    esac
    shift
  done
  if (($#)) && folder=$(mktemp -d "$state/calls/XXXXXXXX") && copy_script "$1" "$folder"; then
    set -- "$folder/script/${1##*/}" "${@:2}"
  fi
  word=$(real qsub "${options[@]}" -m n "${forced[@]}" "$@")
  status=$?
  [[ -z $word ]] || printf '%s\n' "$word"
  [[ ! $word =~ ^[0-9]+ ]] || echo "${BASH_REMATCH[0]}" >>"$state/jobs"
  exit "$status"
}

# A filter, such as `-u $USER`, is narrowed to the page's own jobs. An id of any other job is refused.
cancel_alone() {
  local word id last='' ids=() own=("${SLURM_ARRAY_JOB_ID:-${SLURM_JOB_ID:-${PBS_JOBID%%[.[]*}}}")
  [[ ! -e $state/jobs ]] || mapfile -t -O 1 own <"$state/jobs"
  for word in "$@"; do
    if [[ $word == [0-9]* && $last != -[ARnpqsuw] && $last != --signal ]]; then
      for id in ${word//,/ }; do
        id=${id%%[_.[]*}
        [[ $id != "${SLURM_JOB_ID-}" ]] || id=${own[0]}
        [[ " ${own[*]} " == *" $id "* ]] || refuse "in a job, $name takes only the ids of the page's own jobs"
        ids+=("$id")
      done
    fi
    [[ $name != qdel || ${word,,} != all ]] || refuse "in a job, $name takes only the ids of the page's own jobs"
    last=$word
  done
  if ((${#ids[@]} == 0)); then
    [[ $name == scancel ]] || refuse "in a job, $name takes only the ids of the page's own jobs"
    for id in "${own[@]}"; do echo "${own[0]} $id"; done >>"$state/cancelled"
    # scancel fails, in silence, if one of the ids that we add has ended.
    word=$(real scancel --quiet "$@" "${own[@]}" 2>&1) || [[ -z $word ]] || { echo "$word" >&2 && exit 1; }
    exit 0
  fi
  for id in "${ids[@]}"; do echo "${own[0]} $id"; done >>"$state/cancelled"
  real "$name" "$@"
  exit
}

# In a job there is nobody to ask, so the rules are kept as well as they can be from here.
alone() {
  local word named=''
  case $name in
  sbatch) submit_alone "$@" ;;
  qsub) qsub_alone "$@" ;;
  scancel | qdel) cancel_alone "$@" ;;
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
