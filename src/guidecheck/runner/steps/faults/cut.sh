# shellcheck shell=bash
# Print the number of each line of the text $1 on which a statement ends: lines are added until bash is content.

statement='' number=0
while IFS= read -r line; do
  statement+=$line$'\n' number=$((number + 1))
  [[ $line != *\\ && -z $(LC_ALL=C "$BASH" --norc -O extglob -n 2>&1 <<<"$statement") ]] || continue
  echo "$number"
  statement=''
done <<<"$1"
