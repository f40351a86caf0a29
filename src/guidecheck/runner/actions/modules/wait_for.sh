# shellcheck shell=bash disable=SC2154
# Waits for a path or a port to appear or to go. waiting.py sets the variables before this file.
# Prints the seconds that it took on a line, then what it last read. Its status is that of the last look.

# Prints what there is to search. Its status is 3 if the thing is not there.
look() {
  local said
  if [[ -z $path ]]; then
    # shellcheck disable=SC2016
    timeout "$connect_timeout" "$BASH" --norc -c 'exec 3<>"$0" || exit 3; [[ -z $1 ]] || timeout 0.8 cat <&3; :' \
      "$address" "$pattern" 2>/dev/null
    return $(($? == 124 ? 3 : $?))
  elif said=$(stat -L -- "$path" 2>&1); then
    [[ -z $pattern ]] || cat <"$path"
  else
    [[ $said != *": No such file or directory" ]] || return 3
    echo "$said" >&2
    return 1
  fi
}

set -o pipefail
SECONDS=0
sleep "$delay"
while :; do
  text=$(look | base64 -w0)
  status=$? is_there=0
  ((status == 0 || status == 3)) || break
  if ((status == 0)); then
    [[ -n $pattern ]] && ! base64 -d <<<"$text" | grep -Pzc -- "(?m)$pattern" >/dev/null 2>&1 || is_there=1
  fi
  ((is_there == must_go && SECONDS < timeout)) || break
  sleep "$pause"
done
printf '%s\n%s' "$SECONDS" "$text"
exit "$status"
