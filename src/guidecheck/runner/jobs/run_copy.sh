# shellcheck shell=sh
# Runs a command with the watched copy in the place of its script: run_copy.sh TEST PLACE COMMAND...
# The copy is sought here, where the script would run, since a container or another node may see other files.

__gc_state=${0%/*} __gc_test=$1 __gc_place=$2
shift 2
# shellcheck source=/dev/null
. "$__gc_state/script.sh"

for __gc_word; do
  shift
  if [ "$__gc_place" = 0 ]; then
    export GUIDECHECK_SCRIPT="$__gc_word"
    __gc_word=$(__gc_copy "$__gc_test" "$__gc_word")
  fi
  set -- "$@" "$__gc_word"
  __gc_place=$((__gc_place - 1))
done
exec "$@"
