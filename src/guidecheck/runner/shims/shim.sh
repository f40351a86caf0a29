# shellcheck shell=bash disable=SC2154
# Runs in place of the command $1. It leaves the call in a folder, marks the page's output to say so, and then runs
# each reply that runner/shims/call.py puts there. The last one exits.
# runner/workspace/scripts.py puts some settings, and each scheduler's own shim.sh, before this file.

name=$1 state=${BASH_SOURCE[0]%/*} owner=''
shift
read -r token shell marks commands <<<"${GUIDECHECK_MARKS-}"
# A job must not pass for a part of the page's shell, whose processes end with it.
unset GUIDECHECK_MARKS GUIDECHECK_STEP GUIDECHECK_SHELL
own_job=${own_job%%[.[]*} own_task=${own_task%%[.[]*}
export -n name owner state token shell marks commands own_job own_task intercepted

# Runs the real program $1, by way of the command in `through` if its caller has set that. Every submission must come
# through here, or its job is not confined.
unset through
real() {
  local path
  path=$(PATH=${PATH//"$state/bin":/} type -P "$1") || { echo "$1: command not found" >&2 && return 127; }
  if [[ -e $state/confinement/clients.sh ]]; then
    # shellcheck source=/dev/null
    (. "$state/confinement/clients.sh" && run_confined "$1" "$path" "${@:2}")
  else
    "${through[@]}" "$path" "${@:2}"
  fi
}

# Prints the name of the function for the command $1 that ends in $2: the owner's own, as in OWNER_$1_$2, or else $1_$2.
function_for() { declare -F "${owner}_$1_$2" || declare -F "$1_$2"; }

# Opens descriptor $1 of the page's shell as descriptor $2, also where a program between us has closed it.
borrow() {
  eval "exec $2>&$1" || eval "exec $2<>/proc/$shell/fd/$1"
} 2>/dev/null

refuse() {
  echo "guidecheck: $*" >&2
  exit 255
}

# Copies the job script $1 into the folder $2, without mail. A bash script logs what fails in it.
# $3 matches a directive with a mail option: its groups 1 and 3 are kept. A shell script first sources $4, if given.
# shellcheck disable=SC2034 # Its caller may read `watched`.
copy_script() {
  mkdir "$2/script" && cat -- "$1" >"$2/original" || return
  echo "${GUIDECHECK_TAG-}" >"$2/tag"
  local line prelude='' functions mail=$3
  if head -n 1 -- "$1" | grep -qw bash; then
    functions=$(sed -nE 's/^\s*(function\s+([-_[:alnum:]]+)|([-_[:alnum:]]+)\s*\(\)).*/\2\3:0:/p' -- "$1" | tr '\n' ' ')
    printf -v prelude '__gc_state=%q __gc_folder=%q __gc_unchecked=all __gc_functions=%q; . %q; ' \
      "$state" "$2" "$functions" "$state/job.sh"
  fi
  if [[ -e ${4-} ]] && ! head -n 1 -- "$1" | grep '^#!' | grep -qvwE '(ba|da|k|z)?sh'; then
    printf -v prelude '. %q; %s' "$4" "$prelude"
  fi
  while IFS= read -r line || [[ -n $line ]]; do
    while [[ $line =~ $mail ]]; do line=${BASH_REMATCH[1]}${BASH_REMATCH[3]}; done
    [[ -z $prelude || $line =~ ^[[:space:]]*(#|$) ]] || line=$prelude$line prelude='' watched=${2##*/}
    printf '%s\n' "$line"
  done <"$1" >"$2/script/${1##*/}"
}

refuse_others() {
  refuse "in a job, $name takes only the ids of the page's own jobs"
}

# Sets `own` to the page's jobs, this one first, and `ids` to those that a cancel's arguments name. Any other is refused.
# $1 matches the options that take a value, which is no id.
find_ids() {
  local word id last=''
  ids=() own=("$own_job")
  [[ ! -e $state/jobs ]] || mapfile -t -O 1 own <"$state/jobs"
  for word in "${@:2}"; do
    if [[ $word == [0-9]* && ! $last =~ ^($1)$ ]]; then
      for id in ${word//,/ }; do
        id=${id%%[_.[]*}
        [[ $id != "$own_task" ]] || id=$own_job
        [[ " ${own[*]} " == *" $id "* ]] || refuse_others
        ids+=("$id")
      done
    fi
    last=$word
  done
}

# Notes that this job has cancelled these, so that their end is not taken for the site's doing.
note_cancelled() {
  local id
  for id in "$@"; do echo "$own_job $id"; done >>"$state/cancelled"
}

# Handles a call that has no link to the page's shell, as in a job. It keeps the limits as well as it can from here.
alone() {
  local word each named='' handler
  case $name in
  ssh | scp | sftp | rsync | ssh-copy-id)
    [[ $name == ssh || $name == sftp || $name == ssh-copy-id || $* == *:* ]] || named=none
    for word in "$@"; do
      word=${word#*@}
      for each in "${__gc_schedulers[@]}"; do "${each}_nodes"; done 2>/dev/null | grep -qxF -- "${word%%:*}" && named=$word
    done
    [[ -n $named ]] || refuse "in a job, $name reaches only the job's own nodes"
    ;;
  *)
    if ! handler=$(function_for "$name" alone); then
      # Outside a job, the file has no suffix.
      echo "$name" >>"$state/unsupported${own_job:+.$own_job}"
      refuse "$name was not run, since its jobs could not be held to the site's limits"
    fi
    "$handler" "$@"
    exit
    ;;
  esac
  real "$name" "$@"
  exit
}

# Of a program with subcommands, only some are ours to answer.
is_intercepted() {
  local word typed="$name " pattern="^($intercepted) "
  for word in "$@"; do [[ $word == -* ]] || typed+="$word "; done
  [[ $typed =~ $pattern ]]
}

if ! find_owner || ! is_intercepted "$@"; then
  real "$name" "$@"
  exit
fi

if [[ -z $token ]] || ! borrow "$marks" 9; then alone "$@"; fi

call=$(mktemp -d "$state/calls/XXXXXXXX") || refuse "cannot write in the workspace"
{
  printf '%s\0' "$name" "$owner" "$PWD" "$token" $# "$@"
  for variable in PATH LD_LIBRARY_PATH "${__gc_variables[@]}"; do
    printf '%s=%s\0' "$variable" "${!variable}"
  done
} >"$call/0.out" || refuse "cannot write in the workspace"

status=0
for ((replies = 0; ; replies++)); do
  printf '\036%s call %s %s %s\n' "$token" "${call##*/}" "$replies" "$status" >&9
  for ((tries = 0; ; tries++)); do
    [[ ! -e $call/$((replies + 1)).ready ]] || break
    [[ -d $call ]] || exit 255
    # Listing the folder makes NFS forget that the reply was not there.
    if ((tries < 100)); then sleep 0.005; else sleep 0.2 && ls "$call" >/dev/null; fi
  done
  # shellcheck source=/dev/null
  . "$call/$((replies + 1)).sh" 9>&-
  status=$?
done
