# shellcheck shell=bash
# Functions that print a site's module tree. Each part of an answer begins with `@@ NAME`.
# They run in a subshell of a login, and load nothing.

# Which module system it is, what is loaded, and what is left on MODULEPATH when nothing is.
__gc_login() {
  echo "@@ loaded"
  echo "${LOADEDMODULES-}"
  echo "@@ system"
  if [[ -n ${LMOD_CMD-} ]]; then
    echo lmod
    echo "@@ spider"
    command -p timeout 500 "${LMOD_CMD%/*}/spider" -o spider-json "${MODULEPATH-}" 2>/dev/null || return
    module --force purge >/dev/null 2>&1
  elif [[ -n ${MODULES_CMD-}${MODULESHOME-} ]]; then
    echo environment-modules
    module purge >/dev/null 2>&1
  fi
  printf '\n@@ top\n%s\n' "${MODULEPATH-}"
}

# $@: every folder of the tree.
__gc_contents() {
  local folder listing
  [[ -z ${LMOD_CMD-} ]] || module --force purge >/dev/null 2>&1
  MODULEPATH=$(IFS=: && echo "$*")
  echo "@@ listing"
  # Environment Modules lists hidden modules only with --all, which it knows since 4.6.
  if [[ -z ${LMOD_CMD-} ]] && listing=$(module -t avail --all 2>&1); then
    echo "$listing"
  else
    module -t avail 2>&1 || return
  fi
  echo "@@ aliases"
  [[ -n ${LMOD_CMD-} ]] || module aliases 2>&1
  echo "@@ statements"
  # To evaluate each modulefile would take an hour on a large site. This prints the lines that name other
  # modules, unless they stand in a help text, or under a condition other than "if it is not loaded yet".
  for folder; do
    # shellcheck disable=SC2016
    command -p find -L "$folder/" -type f -readable -size -200k -exec awk '
      FNR == 1 { lua = FILENAME ~ /\.lua$/; depth = quoted = guarded = 0 }
      /^[ \t]*(#|--[^[])/ { next }
      {
        plain = lua ? !quoted && (guarded || /^[^ \t]/) : depth == guarded
        if (plain && /^[ \t]*(load|always.load|depends.on|prereq|conflict|family|module[ \t]+(load|add))/)
          print FILENAME "\t" $0
        guarded = !depth && /^if[ ({]*(not|!)[ ([]*(isloaded|is-loaded)/
        if (!lua) depth += gsub(/[{]/, "") - gsub(/[}]/, "")
        else if (/\]=*\]/) quoted = 0
        else if (/\[=*\[/) quoted = 1
      }' {} + 2>/dev/null
  done
  return 0
}
