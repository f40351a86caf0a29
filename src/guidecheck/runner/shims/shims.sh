# shellcheck shell=bash disable=SC2154
# Puts a shim (shim.sh) before each of the commands in $__gc_shimmed, in a page's shell. A shim is both a file
# on PATH, which other programs find, and an exported function, which outlasts a script's changes to PATH.

export GUIDECHECK_SHIMS=$GUIDECHECK_STATE/bin
__gc_path=

# This runs before each statement. It is short, since bash copies a function's body at each call.
__gc_refresh() { [[ ${PATH-} == "$__gc_path" ]] || __gc_shim; }

# Only what exists is shimmed, or `command -v qsub` would find a scheduler that is not there.
__gc_shim() {
  local name made=() IFS=' '
  PATH=${PATH//"$GUIDECHECK_SHIMS":/}
  for name in $__gc_shimmed; do
    builtin type -P "$name" || builtin declare -F "$name" || continue
    builtin hash "$name" 2>/dev/null || :
    if [[ ! -e $GUIDECHECK_SHIMS/$name ]]; then
      # shellcheck disable=SC2016
      builtin printf '#!%s\nexec "$BASH" %q %s "$@"\n' "$BASH" "$GUIDECHECK_STATE/shim.sh" "$name" >"$GUIDECHECK_SHIMS/$name"
      made+=("$GUIDECHECK_SHIMS/$name")
    fi
    # A site's own function of that name stays, and finds the file.
    builtin declare -F "$name" && continue
    builtin printf -v __gc_body '{ %q %q %s "$@"; }' "$BASH" "$GUIDECHECK_STATE/shim.sh" "$name"
    builtin eval "function $name $__gc_body; export -f $name"
    [[ " $__gc_cancellers " == *" $name "* || ${BASH_CMDS[$name]-} == *[!A-Za-z0-9_./-]* || -z ${BASH_CMDS[$name]-} ]] ||
      builtin eval "function ${BASH_CMDS[$name]} $__gc_body"
  done >/dev/null
  # In `container`, a program of each name runs Apptainer's wrapper. With -p, bash neither reads BASH_ENV nor drops
  # exported functions.
  for name in $__gc_wrapped; do
    name=$GUIDECHECK_STATE/container/$name
    [[ ! -e $name && -d ${name%/*} ]] || continue
    # shellcheck disable=SC2016
    builtin printf '%s\n' '#!/bin/bash -p' 'exec "$BASH" -p "${0%/*/*}/wrapper.sh" "${0##*/}" "$@"' >"$name"
    made+=("$name")
  done
  ((${#made[@]} == 0)) || command -p chmod +x "${made[@]}"
  PATH=$GUIDECHECK_SHIMS:$PATH
  __gc_path=$PATH
}

# Stands for an editor, which could not save the file if its folder were missing.
__gc_edit() {
  [[ $1 != */* || -d ${1%/*}/ ]] && return
  echo "The editor could not save $1: there is no folder ${1%/*}" >&2
  return 1
}
