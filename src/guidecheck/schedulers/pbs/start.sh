# shellcheck shell=sh disable=SC1090,SC1091,SC2154,SC3013
# Sourced by a job that qsub submitted, before its first command. PBS starts a job as a new login in the account's
# real home. This moves it to the page's, $__gc_home.

# On a rehearsal, Slurm's wrapper stands in for PBS. It starts a job where it was submitted, and sets no variables.
if [ -n "$__gc_stands_in" ]; then
  . /etc/profile
  export PBS_O_WORKDIR="${SLURM_SUBMIT_DIR-}" PBS_O_HOME="$__gc_home" PBS_JOBID="${SLURM_JOB_ID-}"
  export PBS_JOBNAME="${SLURM_JOB_NAME-}" PBS_QUEUE="${SLURM_JOB_PARTITION-}"
  export PBS_NODEFILE="$__gc_home/../state/nodes.$PBS_JOBID"
  # A line for each task, as PBS has one for each processor. Slurm writes 2(x3) for three nodes with two each.
  scontrol show hostnames | awk -v counts="${SLURM_TASKS_PER_NODE:-1}" '
    BEGIN {
      groups = split(counts, group, ",")
      for (g = 1; g <= groups; g++) {
        split(group[g], part, /[(x)]+/)
        for (n = 0; n < (part[2] ? part[2] : 1); n++) tasks[++nodes] = part[1]
      }
    }
    { for (t = 0; t < tasks[NR]; t++) print }' >"$PBS_NODEFILE"
  if [ -n "${SLURM_ARRAY_TASK_ID-}" ]; then
    export PBS_ARRAYID="$SLURM_ARRAY_TASK_ID" PBS_ARRAY_INDEX="$SLURM_ARRAY_TASK_ID"
  fi
  if [ . -ef "$PBS_O_WORKDIR" ]; then cd "$__gc_home" || exit; fi
fi

if [ . -ef "$(getent passwd "$(id -u)" | cut -d: -f6)" ] || [ . -ef "${HOME-}" ]; then cd "$__gc_home" || exit; fi

if [ "${HOME-}" != "$__gc_home" ]; then
  export HOME="$__gc_home"
  # The login has read the account's profile, where a reader's job would read what the page wrote.
  for __gc_file in .bash_profile .profile .bashrc; do
    if [ -n "${BASH_VERSION-}" ] && [ -r "$HOME/$__gc_file" ]; then
      . "$HOME/$__gc_file" || :
      break
    fi
  done
fi
