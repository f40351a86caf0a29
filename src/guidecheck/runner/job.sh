# shellcheck shell=bash
# Sourced by a bash job script just before its first command, with watch.sh after it. It changes nothing that
# the job does: it only logs, to a file in the folder $1. The other arguments are the script's functions.

__gc_log=$1/trace.${SLURM_JOB_ID:-${PBS_JOBID:-0}}
# shellcheck disable=SC2034 # watch.sh reads it.
__gc_own=" ${*:2} "
# A job that is run again starts with a clean log.
echo armed >|"$__gc_log"

__gc_report() { echo "$3 $1 $2" >>"$__gc_log"; }
