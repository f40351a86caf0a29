# shellcheck shell=bash disable=SC2154
# What the shims of PBS's commands do inside a job. runner/shims/shim.sh calls these, and defines what they use.

pbs_nodes() { cat "${PBS_NODEFILE:-/dev/null}"; }

# The job is found by its folder, and is held to the time limit from outside.
qsub_alone() {
  local options=() forced=() word folder status
  local mail='^(#PBS.*)[[:blank:]]-(m|M)[[:blank:]]*[^[:blank:]]+(.*)'
  [[ ! -e $state/forced.pbs ]] || mapfile -t forced <"$state/forced.pbs"
  while (($#)) && [[ ! -f $1 ]]; do
    case $1 in
    -[mM]) shift ;;
    -[Neo]) options+=("$1" "${2-}") && shift ;;
    *) options+=("$1") ;;
    esac
    shift
  done
  if (($#)) && folder=$(mktemp -d "$state/calls/XXXXXXXX") && copy_script "$1" "$folder" "$mail" "$state/pbs_start.sh"; then
    set -- "$folder/script/${1##*/}" "${@:2}"
  fi
  word=$(real qsub "${options[@]}" -m n "${forced[@]}" "$@")
  status=$?
  [[ -z $word ]] || printf '%s\n' "$word"
  [[ ! $word =~ ^[0-9]+ ]] || echo "${BASH_REMATCH[0]}" >>"$state/jobs"
  exit "$status"
}

qdel_alone() {
  find_ids '-[ARnpqsuw]|--signal' "$@"
  [[ ${#ids[@]} != 0 && " ${*,,} " != *' all '* ]] || refuse_others
  note_cancelled "${ids[@]}"
  real qdel "$@"
}
