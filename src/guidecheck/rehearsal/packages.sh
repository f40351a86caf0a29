#!/bin/bash
# packages.sh FOLDER PACKAGE...: install a module's Python packages.
set -e
# shellcheck disable=SC1091
. /etc/rehearsal.env

# pip unpacks into the temporary folder first. From here, the move is only a rename.
export TMPDIR=$1/.tmp
mkdir -p "$TMPDIR"
pip install --quiet --target "$1" "${@:2}"
rm -rf "$TMPDIR"
unset TMPDIR

# The folder will be read-only, so Python could never keep what it compiles. Some packages hold files that are
# not meant to compile.
python3 -m compileall -qq -j 0 "$1" || true

# Each module's Python lies elsewhere, so programs find theirs on PATH.
if [ -d "$1/bin" ]; then
  find "$1/bin" -type f -exec sed -i '1s|^#!/rehearsal/apps/python/.*|#!/usr/bin/env python3|' {} +
fi
