# shellcheck shell=bash disable=SC1091,SC2153
# Starts what PBS would start in the account's real home, in the page's home. launch.py and shim.sh call it:
#   launch.sh job FOLDER ARGUMENT...   runs FOLDER/program, and keeps a record of how it ended
#   launch.sh task FILE COMMAND...     runs a task of pbsdsh, and writes its status in FILE if it fails

state=${BASH_SOURCE[0]%/*}
home=${state%/*}/home
[[ -z ${PBS_JOBDIR-} ]] || export PBS_JOBDIR=$home

if [[ $1 == task ]]; then
  [[ ! -d $home/pbs.$PBS_JOBID.x8z ]] || export PBS_JOBDIR=$home/pbs.$PBS_JOBID.x8z
  cd "${PBS_JOBDIR:-$home}" || exit
  HOME=$home "${@:3}" && exit
  status=$?
  echo "$status" >>"$2"
  exit "$status"
fi

folder=$2 shell='' reads_profile=yes is_private='' separator='' kept_o='' kept_e=''
shift 2
[[ ! -e $folder/settings ]] || . "$folder/settings"
read -r tag <"$folder/tag"

# Prints a line of the record for each key and value.
facts() { while (($#)); do printf '%s %s %s\n' "$PBS_JOBID" "$1" "$2" && shift 2; done; }

record=$state/pbs/$PBS_JOBID
mkdir -p "$state/pbs" && chmod +x "$folder/program" || exit
facts began "$(date +%s)" node "${HOSTNAME%%.*}" tag "$tag" call "$folder" folder "${PBS_O_WORKDIR-}" \
  name "${PBS_JOBNAME-}" >"$record" || exit

number=${PBS_JOBID%%[.[]*}
[[ ! $PBS_JOBID =~ \[([0-9]+)\] ]] || number+=$separator${BASH_REMATCH[1]}
[[ -z $kept_o ]] || exec >>"$home/$kept_o$number"
[[ -z $kept_e ]] || exec 2>>"$home/$kept_e$number"

if [[ -n $is_private ]]; then
  export PBS_JOBDIR=$home/pbs.$PBS_JOBID.x8z
  mkdir -p "$PBS_JOBDIR" && cd "$PBS_JOBDIR" || exit
fi

# PBS needs no #! line.
command=("$folder/program" "$@")
[[ $(head -c 2 "$folder/program") == '#!' ]] || command=("${shell:-$BASH}" "${command[@]}")

# The page's profile may change any variable, or exit.
run() (
  __gc_state=$state __gc_program=$folder/program __gc_tag=$tag __gc_command=("${command[@]}")
  [[ -n $reads_profile ]] || { cd "${PBS_JOBDIR:-$home}" && export HOME=$home; }
  . "$state/pbs_start.sh"
  # A job that this one submits must pass through the shims. A script that loads job.sh sees to that itself.
  export GUIDECHECK_TAG=$__gc_tag PATH=$__gc_state/bin:$PATH
  ! grep -qsF -- "$__gc_state/job.sh" "$__gc_program" || unset GUIDECHECK_TAG
  exec "${__gc_command[@]}"
)
run
status=$?

[[ -z $is_private ]] || rm -rf -- "$PBS_JOBDIR"
facts ended "$(date +%s)" status "$status" >>"$record"
exit "$status"
