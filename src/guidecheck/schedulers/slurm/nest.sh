# shellcheck shell=bash
# Runs first in an interactive session, before runner/shims/nest.sh.

# Where the site has Slurm's interactive step, the shell of a bare salloc is on the job's first node.
if [[ -z ${GUIDECHECK_STAY-} && $(cat "/proc/$PPID/comm" 2>/dev/null) == salloc ]] &&
  scontrol show config 2>/dev/null </dev/null | grep -q '^LaunchParameters.*use_interactive_step'; then
  exec srun --unbuffered --interactive --preserve-env bash --norc "$0" "$@"
fi
