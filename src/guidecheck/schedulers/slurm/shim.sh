# shellcheck shell=bash disable=SC2154
# What the shims of Slurm's commands do inside a job. runner/shims/shim.sh calls these, and defines what they use.

slurm_nodes() { scontrol show hostnames; }

srun_alone() { real srun "$@"; }

salloc_alone() { real salloc "$@"; }

# Prints the option that keeps a job with few exports in the page's home, if it needs one.
# $1 is its script, if any, and the rest are its options.
slurm_home_option() {
  local exported pattern='.*[[:blank:]]--export[= ]+([^[:blank:]]+)'
  [[ ! -f $1 ]] || exported=$(sed -nE "/^[[:space:]]*(#|\$)/!q; s/[\"']//g; s/^#SBATCH$pattern.*/\\1/p" "$1" | tail -n 1)
  exported=${SBATCH_EXPORT:-$exported}
  while shift && (($#)); do
    case $1 in
    --export) exported=${2-} ;;
    --export=*) exported=${1#*=} ;;
    esac
  done
  case ,${exported^^}, in
  ,, | *,ALL,*) ;;
  ,NONE, | ,NIL,) echo "--export=HOME=${state%/*}/home" ;;
  *) echo "--export=$exported,HOME=${state%/*}/home" ;;
  esac
}

sbatch_alone() {
  local options=() forced=() word folder watched='' status
  local mail='^(#SBATCH.*)[[:blank:]]--mail-(type|user)[= ]+[^[:blank:]]*(.*)'
  [[ ! -e $state/forced.slurm ]] || mapfile -t forced <"$state/forced.slurm"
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
  word=$(slurm_home_option "${1-}" "${options[@]}")
  [[ -z $word ]] || options+=("$word")
  if (($#)) && folder=$(mktemp -d "$state/calls/XXXXXXXX") && copy_script "$1" "$folder" "$mail"; then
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
