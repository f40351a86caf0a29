# shellcheck shell=bash disable=SC2154
# Runs one node's commands in its job, and leaves their answers in a file. remote.py sets `answers`, `prelude` and `most`
# before this file, and puts a call of `answer` after it for each command.

# Run command $3 after $1 seconds, for $2 seconds at most. Its answer is a line with its status, whether its time ran
# out and the sizes of its two streams, and then those streams.
answer() {
  local status started
  sleep "$1"
  started=$SECONDS
  printf '%s\n' "$prelude" "$3" >"$answers.sh"
  timeout -k 5 "$2" "$BASH" "$answers.sh" </dev/null >"$answers.1" 2>"$answers.2"
  status=$?
  # What the command left in the background may still write.
  head -c "$most" "$answers.1" >"$answers.out" && head -c "$most" "$answers.2" >"$answers.err" || exit
  {
    echo "$status $(((status == 124 || status == 137) && SECONDS - started >= ${2%.*}))" \
      "$(wc -c <"$answers.out") $(wc -c <"$answers.err")"
    cat "$answers.out" "$answers.err"
  } >>"$answers" || exit
  rm -f "$answers".{sh,1,2,out,err}
}
