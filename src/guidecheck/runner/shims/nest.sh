# shellcheck shell=bash
# Takes the place of the shell in `srun --pty bash` and the like. Its input is the page's own line of commands.
# It says that it is there ($1: the flags for bash; $2: the outer shell's token; $3: what kind it is), and
# becomes a relay.
# A scheduler's own nest.sh comes before this one.

unset GUIDECHECK_STAY

printf '\036%s hello %s %s\n' "${2:-${GUIDECHECK_MARKS%% *}}" "${3:-shell}" "$1"
unset TMOUT 2>/dev/null
while IFS= read -r line; do
  [[ $line != '#@ '* ]] || eval "${line:3}"
done
