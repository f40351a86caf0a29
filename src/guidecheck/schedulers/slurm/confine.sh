# shellcheck shell=bash disable=SC2154,SC2034
# Has Slurm start a page's jobs and tasks confined. runner/workspace/confinement/clients.sh calls these, and defines
# what they use. salloc needs nothing, since it runs its command itself.

slurm_starts_nothing() { has_option help usage version test-only; }

slurm_check_logs() {
  local output=${given[output]-$1} error=${given[error]-}
  check_logs "${given[chdir]-}" "${output//%u/$USER}" "${error//%u/$USER}"
}

sbatch_confined() {
  local launch
  while read_options sbatch && [[ ${words[at]-} == : ]]; do at=$((at + 1)); done
  ! slurm_starts_nothing || return 0
  if has_option wrap; then
    # The last --wrap wins.
    save_program slurm_script <<<$'#!/bin/sh\n# This script was created by sbatch --wrap.\n\n'"${given[wrap]}" || return
    words=("${words[@]:0:at}" "--wrap=$launch" "${words[@]:at}")
  elif [[ -z ${words[at]+set} || (-r ${words[at]} && ! -d ${words[at]}) ]]; then
    confine_script slurm_script && read_directives sbatch "$script" '#SBATCH' || return
  else
    return 0
  fi
  slurm_check_logs "${SBATCH_OUTPUT:-slurm-%j.out}"
}

srun_confined() {
  while read_options srun && ((at < ${#words[@]})) && ! slurm_starts_nothing; do
    if [[ " ${!given[*]}" == *" container"* ]]; then
      note_unconfined "srun started its tasks in a container"
      return
    elif has_option multi-prog; then
      slurm_confine_programs || return
    elif [[ ${words[at]} != : ]]; then
      confine_command
    fi
    slurm_check_logs '' || return
    # Each part of a heterogeneous job has its own options and command.
    while ((at < ${#words[@]})) && [[ ${words[at]} != : ]]; do at=$((at + 1)); done
    at=$((at + 1))
  done
}

# Replaces the file of --multi-prog, in which each line has some ranks and then their command.
slurm_confine_programs() {
  [[ -f ${words[at]} ]] || return 0
  note_inherited
  folder=$(mktemp -d "$here/jobs/XXXXXXXX") || return
  launch=$(quoted "$here/launch") awk '
    !goes_on && match($0, /^[ \t]*[0-9*][^ \t]*[ \t]+/) {
      $0 = substr($0, 1, RLENGTH) ENVIRON["launch"] " task " substr($0, RLENGTH + 1)
    }
    { print; goes_on = /\\$/ }' <"${words[at]}" >"$folder/${words[at]##*/}" || return
  words[at]=$folder/${words[at]##*/}
}
