# shellcheck shell=bash disable=SC2154
# Runs a sweep's script in its job, whose files are in the folder $1. It notes where it ran and how it ended, so that
# the scheduler need not be asked. files.py puts the schedulers' shim.sh before this file, and sets `schedulers`.

folder=$1 size=$2 model='' hosts=''
if ((size > 1)); then
  for each in "${schedulers[@]}"; do hosts=${hosts:-$("${each}_nodes" 2>/dev/null)}; done
else
  model=$(grep -m 1 -E '^(model name|CPU part|cpu)[[:blank:]]*:' /proc/cpuinfo 2>/dev/null)
fi

"$folder/check"
status=$?

# HOSTNAME may be the login node's, if that exports it.
printf '%s\n' "$status" "${model#*: }" "${hosts:-$(uname -n)}" >"$folder/facts"
echo "$status $SECONDS" >"${folder%/*}/ended/${folder##*/}"
exit "$status"
