# shellcheck shell=bash
# Sourced by a bash job script just before its first command, with watch.sh after it. It logs what fails
# to a file in the folder $1, and lets the job go on. The other arguments are the script's functions.

__gc_log=$1/trace.${SLURM_JOB_ID:-${PBS_JOBID:-0}}
# shellcheck disable=SC2034 # watch.sh reads it.
__gc_own=" ${*:2} "
# A job that is run again starts with a clean log.
echo armed >|"$__gc_log"

# A job with --export=NONE has not inherited the shims. The folder $1 is two below the one that holds them.
if [[ -z ${GUIDECHECK_TAG-} && -e $1/tag ]]; then
  read -r GUIDECHECK_TAG <"$1/tag"
  export GUIDECHECK_TAG PATH=${1%/*/*}/bin:$PATH
fi

# On a full disk, a log that lacks a failure would be a pass. With no log, the job is an error.
__gc_report() { echo "$3 $1 $2" >>"$__gc_log" || command -p rm -f -- "$__gc_log"; }
