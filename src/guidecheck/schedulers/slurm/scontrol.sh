# shellcheck shell=sh disable=SC2154
# Has scontrol, in a job, name the script's own folder ($__gc_to) in place of its copy's ($__gc_from).

scontrol() {
  __gc_code=0
  __gc_said=$(command scontrol "$@") || __gc_code=$?
  case $__gc_said in
  '') ;;
  *"$__gc_from"*) printf '%s\n' "${__gc_said%%"$__gc_from"*}$__gc_to/${__gc_said#*"$__gc_from"}" ;;
  *) printf '%s\n' "$__gc_said" ;;
  esac
  return "$__gc_code"
}
