# shellcheck shell=bash
# Runs outside the confinement. For each path among its arguments, it prints three fields, each ended by NUL: what is
# there (folder, file or nothing), whether the account could write it (yes; partly, if only it or its folder; no; or
# unseen, if its folder is missing too), and its real path.

for path in "$@"; do
  # Where the path ends in a link to one of the page's own files, the link itself was meant.
  real=$(readlink -m -- "$path")
  [[ ! -L $path || $real != "${root-}"/* ]] || real=$(readlink -m -- "${path%/*}/")/${path##*/}
  above=${real%/*}/ what=nothing could=no
  [[ ! -e $real ]] || what='file'
  [[ ! -d $real ]] || what=folder
  while [[ ! -e $above ]]; do above=${above%/*/}/ could=unseen; done
  if [[ $what == nothing ]]; then
    [[ ! -w $above || ! -x $above ]] || could=yes
  elif [[ -r $real && -w $real && (-d $real || -w $above) ]]; then
    could=yes
  elif [[ -r $real && (-w $real || -w $above) ]]; then
    could=partly
  fi
  printf '%s\0' "$what" "$could" "$real"
done
