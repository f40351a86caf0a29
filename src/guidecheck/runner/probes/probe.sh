# shellcheck shell=bash disable=SC2154
# What a probe does in the login shell. Each function is called in a subshell, which is then thrown away.

# Take on the environment saved as $1, if that is not empty.
__gc_probe_restore() {
  local __gc_variable __gc_step=$GUIDECHECK_STEP __gc_saved=$GUIDECHECK_STATE/environment
  [[ -n $1 ]] || return 0
  for __gc_variable in $(compgen -e); do unset -v "$__gc_variable" 2>/dev/null; done
  # In a function, a bare `declare` would make each variable local.
  # shellcheck disable=SC2329
  declare() { builtin declare -g "$@"; }
  # shellcheck disable=SC1090
  source "$__gc_saved-$1" 2>/dev/null
  unset -f declare
  export GUIDECHECK_STEP=$__gc_step
}

# Run the module command $3... in the environment saved as $1 (if any), and save what it leaves as $2.
__gc_probe_module() {
  local __gc_saved=$GUIDECHECK_STATE/environment
  __gc_probe_restore "$1"
  # A purge that ends with 1 has left only sticky modules.
  __gc_module "${@:3}" 2>&1 || [[ $? == 1 && " $* " == *" purge "* ]] || return 1
  export -p >|"$__gc_saved-$2" || return 125
  printf '\nguidecheck: loaded: %s\n' "${LOADEDMODULES-}"
}

# Run each further argument, a call of that function, $1 at a time. Keep what each printed, if it worked.
__gc_probe_several() {
  local __gc_lanes=$1 __gc_lane __gc_number __gc_answer=$GUIDECHECK_STATE/answer
  shift
  # Or for each load, Lmod would start two programs to learn that there is no terminal, and then take this width.
  export LMOD_TERM_WIDTH=${LMOD_TERM_WIDTH:-80}
  # No answer of an earlier call may stand for a load that never began.
  for ((__gc_number = 1; __gc_number <= $#; __gc_number++)); do : >|"$__gc_answer-$__gc_number" || return; done
  for ((__gc_lane = 1; __gc_lane <= __gc_lanes; __gc_lane++)); do
    for ((__gc_number = __gc_lane; __gc_number <= $#; __gc_number += __gc_lanes)); do
      (eval "${!__gc_number}") >|"$__gc_answer-$__gc_number" || : >|"$__gc_answer-$__gc_number"
    done &
  done
  wait
}

# Print the first $1 of those answers, each followed by a NUL.
__gc_probe_answers() {
  local number text
  for ((number = 1; number <= $1; number++)); do
    text=''
    IFS= read -r -d '' text <"$GUIDECHECK_STATE/answer-$number"
    printf '%s\0' "$text"
  done
}

# Run one of the scheduler's own commands, past the shims.
__gc_probe_ask() {
  # shellcheck disable=SC2086
  unset -f $__gc_shimmed
  PATH=${PATH//"$GUIDECHECK_SHIMS":/}
  timeout 100 env "$@"
}

# Print whether the path $1 can be read, and the first part of it that is missing or closed.
__gc_probe_path() {
  local part parts file place='' folder state=found
  IFS=/ read -ra parts <<<"${1#/}"
  for part in "${parts[@]}"; do
    folder=$place place=$place/$part
    if [[ ! -e $place ]]; then
      state=missing
      [[ ! -w $folder/ ]] || state=creatable
      # A link may lead to what only other nodes mount, and an empty folder at the top may be where they mount it.
      [[ ! -L $place && ($folder == /*/* || -n $(command -p ls -A "$folder/" 2>/dev/null)) ]] || state=unknown
      # A file system that is down gives another error.
      [[ $(LC_ALL=C command -p ls -d "$place" 2>&1) =~ No\ such\ file|Not\ a\ directory ]] || state=unknown
      # Some programs are given only the start that a database's files share.
      for file in "$place".[!0-9]* "$place".*.*; do
        [[ $place != "$1" || ! -f $file ]] || state=found
      done
    elif [[ ! -x $place && (-d $place || ! -r $place) ]]; then
      state=restricted
      [[ $(command -p ls -ldL "$place") != ????------[\ .]* ]] || state=unreadable
    fi
    [[ $state == found ]] || break
  done
  printf '\nguidecheck: %s %s\n' "$state" "$place"
}

# Succeed if the command $2 is found in the environment saved as $1.
__gc_probe_find() {
  __gc_probe_restore "$1"
  type -t -- "$2" >/dev/null
}

# Print the variable $2 of the environment saved as $1. A value that is no path may be a secret, and is printed as `?`.
__gc_probe_value() {
  __gc_probe_restore "$1"
  local __gc_value=${!2-}
  [[ -z $__gc_value || ($__gc_value == /* && $__gc_value != *[[:space:]:]*) ]] || __gc_value='?'
  printf '\nguidecheck: value: %s\n' "$__gc_value"
}

# Print the commands that the module command $2... adds to the environment saved as $1: files, functions and aliases.
__gc_probe_brought() {
  local __gc_before __gc_known __gc_folders __gc_each __gc_file
  __gc_probe_restore "$1"
  __gc_before=:$PATH: __gc_known=$'\n'$(compgen -A function -A alias)$'\n'
  __gc_module "${@:2}" >/dev/null 2>&1 || return 1
  echo 'guidecheck: brought:'
  for __gc_each in $(compgen -A function -A alias); do
    [[ $__gc_known == *$'\n'"$__gc_each"$'\n'* ]] || echo "$__gc_each"
  done
  IFS=: read -ra __gc_folders <<<"$PATH"
  for __gc_each in "${__gc_folders[@]}"; do
    [[ $__gc_before != *":$__gc_each:"* ]] || continue
    for __gc_file in "$__gc_each"/*; do
      [[ -d $__gc_file || ! -x $__gc_file ]] || echo "${__gc_file##*/}"
    done
  done
}
