# shellcheck shell=bash
# Prints the catalogue of Environment Modules: for each folder, `@ CHAIN` and then a name a line.
# It has no `spider`, so this follows the modulefiles that add a folder to MODULEPATH. None is loaded.

# $1: a folder. The rest: the modules that make it visible.
__gc_level() {
  local folder=${1%/} file name opened
  shift
  echo "@ $*"
  MODULEPATH=$folder module -t avail 2>&1
  (($# < 4 && SECONDS < 60)) || return 0
  command -p grep -RlE '^[^#]*(-path.*MODULEPATH|module[[:space:]]+use)' -- "$folder/" 2>/dev/null |
    while IFS= read -r file; do
      name=${file#"$folder/"}
      [[ " $* " != *" $name "* && /$name != */.* ]] || continue
      MODULEPATH=$folder module show "$name" 2>&1 </dev/null |
        command -p sed -nE 's/^((ap|pre)pend-path\s+MODULEPATH|module\s+use(\s+-\S+)*)\s+\{?([^}]*).*/\4/p' |
        command -p tr : '\n' |
        while IFS= read -r opened; do __gc_level "$opened" "$@" "$name" </dev/null; done
    done
}

SECONDS=0
IFS=$' \t\n'
# What is left on MODULEPATH is the top of the hierarchy.
module purge >/dev/null 2>&1
IFS=: read -ra __gc_folders <<<"${MODULEPATH-}"
for __gc_folder in "${__gc_folders[@]}"; do
  [[ -z $__gc_folder ]] || __gc_level "$__gc_folder"
done
