# shellcheck shell=bash
# Takes the place of `env`, and gives its command the HOME that it has itself. A HOME that the page sets comes later.

real=$(PATH=${PATH//"${0%/*}":/} type -P env) || real=/usr/bin/env
options=()
while [[ ${1-} == -* ]]; do
  # What follows a string that is split is the command's own.
  [[ $1 != --s* && ! $1 =~ ^-[iv0]*S ]] || exec "$real" "${options[@]}" "$@"
  if [[ $1 =~ ^(-[iv0]*[uCa]|--unset|--chdir|--argv0)$ ]]; then options+=("$1") && shift; fi
  options+=("${@:1:1}")
  shift
done
for word in "$@"; do
  [[ $word == *=* || -z ${HOME-} ]] || exec "$real" "${options[@]}" "HOME=$HOME" "$@"
done
exec "$real" "${options[@]}" "$@"
