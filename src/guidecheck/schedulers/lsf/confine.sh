# shellcheck shell=bash disable=SC2154,SC2034
# Has LSF start a page's jobs confined. runner/workspace/confinement/clients.sh calls these, and defines what they use.

bsub_confined() {
  read_options bsub
  ! has_option h help V || return 0
  if ((at < ${#words[@]})); then
    note_inherited
    words=("${words[@]:0:at}" "$here/launch" script "${words[@]:at}")
  else
    confine_script job && read_directives bsub "$script" '#BSUB' || return
  fi
  check_logs "${given[outdir]-${given[cwd]-}}" "${given[o]-}" "${given[oo]-}" "${given[e]-}" "${given[eo]-}"
}

blaunch_confined() { note_unconfined "blaunch started tasks"; }

jsrun_confined() { note_unconfined "jsrun started tasks"; }
