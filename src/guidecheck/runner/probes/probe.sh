# shellcheck shell=bash disable=SC2154
# What a probe does in the login shell. Each function is called in a subshell, which is then thrown away.

# Run the module command $3... in the environment saved as $1 (if any), and save what it leaves as $2.
__gc_probe_module() {
  local __gc_variable __gc_step=$GUIDECHECK_STEP __gc_saved=$GUIDECHECK_STATE/environment
  if [[ -n $1 ]]; then
    for __gc_variable in $(compgen -e); do unset -v "$__gc_variable" 2>/dev/null; done
    # shellcheck disable=SC1090
    source "$__gc_saved-$1" 2>/dev/null
    export GUIDECHECK_STEP=$__gc_step
  fi
  # A purge that ends with 1 has left only sticky modules.
  __gc_module "${@:3}" 2>&1 || [[ $? == 1 && " $* " == *" purge "* ]] || return 1
  export -p >|"$__gc_saved-$2" || return 125
  printf '\nguidecheck: loaded: %s\n' "${LOADEDMODULES-}"
}

# Run each argument, a call of that function, side by side. Print what each printed, if it worked, and then a NUL.
__gc_probe_several() {
  local __gc_number __gc_answer=$GUIDECHECK_STATE/answer
  for ((__gc_number = 1; __gc_number <= $#; __gc_number++)); do
    { (eval "${!__gc_number}") >|"$__gc_answer-$__gc_number" || : >|"$__gc_answer-$__gc_number"; } &
  done
  wait
  for ((__gc_number = 1; __gc_number <= $#; __gc_number++)); do
    printf '%s\0' "$(<"$__gc_answer-$__gc_number")"
  done
}

# Run one of the scheduler's own commands, past the shims.
__gc_probe_ask() {
  # shellcheck disable=SC2086
  unset -f $__gc_shimmed
  PATH=${PATH//"$GUIDECHECK_SHIMS":/}
  timeout 100 env "$@"
}
