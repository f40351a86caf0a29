#!/bin/bash
# A twin's sbatch and srun. Its spare nodes are reserved, so that no job is sent to one. A dry run that finds
# too few nodes is tried again within that reservation, and so is judged by all the nodes of the site.

real=/usr/bin/${0##*/}
[[ " $* " == *" --test-only "* ]] || exec "$real" "$@"

script=$(mktemp) || exit
trap 'rm -f "$script"' EXIT
# The script may come on standard input, and is needed twice.
exec 3<&0
if said=$("$real" "$@" 2>&1 < <(tee "$script" <&3 2>/dev/null)); then
  printf '%s\n' "$said" >&2
elif [[ $said == *"node configuration is not available"* ]]; then
  "$real" --reservation=spares "$@" <"$script"
else
  printf '%s\n' "$said" >&2
  exit 1
fi
