# shellcheck shell=bash disable=SC2154
# What the shims of Slurm's commands do inside a job. runner/shims/shim.sh calls these, and defines what they use.

slurm_nodes() { scontrol show hostnames; }

srun_alone() { slurm_step srun "$@"; }

salloc_alone() { real salloc "$@"; }

# Runs a step of a job. One that exports no HOME would have the account's real home, so a task prolog gives it the page's.
slurm_step() {
  local prolog=$state/task-prolog theirs=${SLURM_TASK_PROLOG-} draft
  if [[ " $* " != *" --export"* && ${SLURM_EXPORT_ENV:-ALL}${SRUN_EXPORT_ENV-} == ALL ]]; then
    real "$@"
    return
  fi
  if [[ ! -e $prolog ]] && draft=$(mktemp "$prolog.XXXXXXXX"); then
    # shellcheck disable=SC2016
    printf '%s\n' '#!/bin/sh' '[ -n "$HOME" ] || echo "export HOME=${0%/*/*}/home"' 'echo unset SLURM_TASK_PROLOG' \
      'echo unset SLURM_GUIDECHECK_PROLOG' '[ -z "$SLURM_GUIDECHECK_PROLOG" ] || exec "$SLURM_GUIDECHECK_PROLOG"' >"$draft"
    chmod +x "$draft" && mv -f "$draft" "$prolog"
  fi
  SLURM_GUIDECHECK_PROLOG=$theirs SLURM_TASK_PROLOG=$prolog real "$@"
}

# Runs sbatch in the environment that `--export=$1` gives a job. For any list but ALL, slurmd would begin with that of a
# login in the account's real home, whatever HOME it is told. So sbatch gets no --export, and the login is made here.
slurm_exporting() {
  local list=$1 home=${state%/*}/home through entry key items=() settings=() dropped=() kept=' ' all=''
  local item='^,*(([^,"'\'']|"[^"]*"|'\''[^'\'']*'\'')+)(.*)' own='^(_?SLURM_|SBATCH_|SPANK_)'
  while [[ $1 =~ $item ]]; do
    entry=${BASH_REMATCH[1]}
    set -- "${BASH_REMATCH[3]}" "${@:2}"
    [[ $entry != [\"\']*[\"\'] ]] || entry=${entry:1:${#entry}-2}
    case ${entry^^} in
    *=*) items+=("$entry") ;;
    ALL) all=yes ;;
    *) kept+="$entry " ;;
    esac
  done
  while IFS= read -r -d '' entry; do
    key=${entry%%=*}
    if [[ $all || $kept == *" $key "* || $key =~ $own ]]; then kept+="=$key= "; else dropped+=(-u "$key"); fi
  done < <(env -0)
  [[ ${list^^} == NIL ]] || while IFS= read -r -d '' entry; do
    key=${entry%%=*}
    # A variable that `isolate` has led to the page's own folder stays there.
    [[ $key == *[^[:alnum:]_]* || ${!key-} != "${entry#*=}/${GUIDECHECK_TAG%%:*}" ]] || entry=$key=${!key}
    [[ $kept == *"=$key="* ]] || settings+=("$entry")
  done < <(cd "$home" && timeout 100 env -i HOME="$home" USER="${USER-}" LOGNAME="${USER-}" SHELL="${SHELL-}" \
    PATH=/usr/local/bin:/usr/bin:/bin "$BASH" -l -c '/usr/bin/env -0 >&3' 3>&1 </dev/null &>/dev/null)
  # The job's steps go by this variable.
  [[ $all ]] || settings+=("HOME=$home")
  case $all:${list^^} in yes:*) ;; :NONE | :NIL) list=HOME=$home ;; *) list=HOME=$home,$list ;; esac
  # shellcheck disable=SC2034 # `real` reads it.
  through=(env "${dropped[@]}" -u SBATCH_EXPORT -u SBATCH_GET_USER_ENV "${settings[@]}" "${items[@]}" "SLURM_EXPORT_ENV=$list")
  real "${@:2}"
}

# Prints the last value that the header of the script $2 gives the option $1.
slurm_directive() {
  sed -nE "/^[[:space:]]*[^#[:space:]]/q; s/^#SBATCH[^#]*[[:blank:]]--$1[= ]+(\"([^\"]*)\"|'([^']*)'|([^[:blank:]]*)).*/\\2\\3\\4/p" \
    -- "$2" | tail -n 1
}

sbatch_alone() {
  local options=() forced=() runner=(real) word folder watched='' status comment='' exported=${SBATCH_EXPORT-}
  local unwanted='^(#SBATCH.*)[[:blank:]]--(mail-type|mail-user|export)[= ]+[^[:blank:]]*(.*)'
  [[ ! -e $state/forced.slurm ]] || mapfile -t forced <"$state/forced.slurm"
  # The options end at the script. Where none is found, ours go first.
  while (($#)) && ! [[ -f $1 && $(head -c 2 -- "$1") == '#!' ]]; do
    case $1 in
    --mail-type | --mail-user) shift ;;
    --mail-type=* | --mail-user=*) ;;
    --export) exported=${2-} && shift ;;
    --export=*) exported=${1#*=} ;;
    --comment) comment=${2-} && shift ;;
    --comment=*) comment=${1#*=} ;;
    -[Jeio] | --job-name) options+=("$1" "${2-}") && shift ;;
    *) options+=("$1") ;;
    esac
    shift
  done
  if (($#)); then
    exported=${exported:-$(slurm_directive export "$1")} comment=${comment:-$(slurm_directive comment "$1")}
  fi
  [[ -z $exported || ${exported^^} == ALL ]] || runner=(slurm_exporting "$exported")
  [[ ${exported^^} != ALL ]] || options=(--export=ALL "${options[@]}")
  comment="--comment=${comment:+$comment }${GUIDECHECK_TAG-}+"
  if (($#)) && folder=$(mktemp -d "$state/calls/XXXXXXXX") && copy_script "$1" "$folder" "$unwanted"; then
    set -- "${options[@]}" "${forced[@]}" "$comment$watched" "$folder/script/${1##*/}" "${@:2}"
  else
    set -- "${forced[@]}" "$comment" "${options[@]}" "$@"
  fi
  word=$("${runner[@]}" sbatch "$@")
  status=$?
  [[ -z $word ]] || printf '%s\n' "$word"
  [[ ! $word =~ ^(Submitted batch job )?([0-9]+) ]] || echo "${BASH_REMATCH[2]}" >>"$state/jobs"
  exit "$status"
}

# A filter, such as `-u $USER`, is narrowed to the page's own jobs.
scancel_alone() {
  local said
  find_ids '-[ARnpqsuw]|--signal' "$@"
  if ((${#ids[@]})); then
    note_cancelled "${ids[@]}"
    real scancel "$@"
    return
  fi
  note_cancelled "${own[@]}"
  # scancel fails, in silence, if one of the ids that we add has ended.
  said=$(real scancel --quiet "$@" "${own[@]}" 2>&1) || [[ -z $said ]] || { echo "$said" >&2 && return 1; }
}
