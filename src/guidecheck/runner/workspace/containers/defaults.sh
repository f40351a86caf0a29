# shellcheck shell=sh disable=SC2154
# Runs at each login and in each job, with $__gc_state set. Apptainer takes its home from the password file, whatever
# $HOME is. These variables lead it to the page's where wrapper.sh is passed by, as by a site's script with a full path.

if [ -z "${APPTAINER_HOME-}${SINGULARITY_HOME-}" ]; then
  export APPTAINER_HOME="${__gc_state%/*}/home" SINGULARITY_HOME="${__gc_state%/*}/home"
fi
if [ -z "${APPTAINER_MOUNT-}${SINGULARITY_MOUNT-}" ]; then
  export APPTAINER_MOUNT="type=bind,\"src=$__gc_state\",\"dst=$__gc_state\""
  export SINGULARITY_MOUNT="$APPTAINER_MOUNT"
fi
