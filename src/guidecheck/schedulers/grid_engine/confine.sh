# shellcheck shell=bash disable=SC2154
# What is left to do for a confined page, since start.sh confines each job. runner/workspace/confinement/clients.sh
# calls these, and defines what they use.

grid_engine_qsub_confined() {
  local -A values=()
  # shellcheck disable=SC2034 # grid_engine_read sets it.
  local taken
  grid_engine_read "${words[@]}"
  [[ ${values[w]-} != [vp] ]] || return 0
  note_inherited
  # A submission names all its logs on its line. With -j, there is none for errors.
  local output=${values[o]-job.o} error=${values[e]-job.e}
  [[ ${values[j]-} != [yY]* ]] || error=''
  check_logs "${values[wd]-}" "${output#*:}" "${error#*:}"
}

qrsh_confined() { note_inherited; }
