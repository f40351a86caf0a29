# shellcheck shell=bash
# Remove all but the newest $3 of the kept workspaces in the folder $1. A kept one has the file $2 in it, which
# lists its isolated folders. Nothing without that file, or with a name that is not ours, is touched.

cd "$1" || exit
# shellcheck disable=SC2012 # The names are ours, and plain.
ls -dt -- [0-9]*-[0-9]*-*/"$2" | tail -n "+$(($3 + 1))" | while IFS= read -r mark; do
  while IFS= read -r folder; do
    [[ $folder != /*/guidecheck-[0-9]* ]] || { chmod -R u+rwX -- "$folder"; rm -rf -- "$folder"; }
  done <"$mark"
  chmod -R u+rwX -- "${mark%%/*}"
  rm -rf -- "${mark%%/*}"
done
