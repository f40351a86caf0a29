#!/bin/bash
# The rehearsal's stand-in for Miniconda's installer. It installs real conda, from conda-forge.
set -e

usage="usage: $0 -b [-f] [-u] [-s] [-p PREFIX]"
prefix=$HOME/miniconda3 batch='' again=''
while getopts bfhp:su option; do
  case $option in
    b) batch=1 ;;
    f | u) again=1 ;;
    p) prefix=$OPTARG ;;
    s) ;;
    h) echo "$usage"; exit 2 ;;
    *) echo "$usage" >&2; exit 1 ;;
  esac
done

fail() {
  echo "ERROR: $1" >&2
  exit 1
}
[ -n "$batch" ] || fail "The rehearsal's installer cannot ask questions: give it -b."
case $prefix in *' '*) fail "Cannot install into directories with spaces" ;; esac
if [ -e "$prefix" ] && [ -z "$again" ]; then
  fail "File or directory already exists: '$prefix'. To update an existing installation, use the -u option."
fi

# As an empty environment, so that files already there (the installer itself, often) stay.
mkdir -p "$prefix/conda-meta"
prefix=$(cd "$prefix" && pwd)
touch "$prefix/conda-meta/history"
echo "PREFIX=$prefix"
conda=/rehearsal/apps/conda
"$conda/base/bin/conda" install --yes --quiet --prefix "$prefix" --file "$conda/packages.txt" >/dev/null
echo "installation finished."
