# shellcheck shell=bash disable=SC2154,SC2034
# Has PBS start a page's jobs and tasks confined. runner/workspace/confinement/clients.sh calls these, and defines
# what they use.

qsub_confined() {
  read_options qsub
  ! has_option help man version dryrun sbatchline || return 0
  if has_option -- && [[ ${words[at]-} == --* ]]; then
    pbs_confine_wrapped
  elif has_option -- || [[ ${given[b]-} == y* ]]; then
    ((at >= ${#words[@]})) || confine_command
  elif has_option I; then
    note_unconfined "qsub -I started a shell"
  elif [[ -z ${words[at]+set} || (-r ${words[at]} && ! -d ${words[at]}) ]]; then
    confine_script job.SC '^#PBS.*\\$' && pbs_check_logs
  fi
}

pbs_check_logs() {
  local output error
  read_directives qsub "$script" '#PBS'
  output=${given[o]-job.o} error=${given[e]-job.e}
  [[ ${given[j]-} != oe ]] || error=''
  [[ ${given[j]-} != eo ]] || output=''
  check_logs "${given[d]-}" "${output#*:}" "${error#*:}"
}

# Slurm's qsub hands what follows `--` to a shell, as the end of an sbatch or salloc command. See wrappers.py.
pbs_confine_wrapped() {
  while [[ ${words[at]-} == --* || ${words[at]-} == \'--* ]]; do at=$((at + 1)); done
  if has_option I; then
    words=("${words[@]:0:at}" "$(quoted "$here/launch")" task "${words[@]:at}")
  elif ((at < ${#words[@]})); then
    eval "words[at]=${words[at]}"
    confine_script slurm_script && words[at]=$(quoted "${words[at]}") && pbs_check_logs
  fi
}

pbsdsh_confined() {
  local -A option_tables=([pbsdsh]=' c:c= h:h= n:n= e:e. E:E. o:o. s:s. u:u. v:v. version. ')
  read_options pbsdsh
  ((at >= ${#words[@]})) || confine_command
}
