#!/bin/bash
# compile.sh FOLDER SOURCE: compile this text in C to FOLDER/library.so.
exec gcc -O2 -shared -fPIC -x c -o "$1/library.so" - <<<"$2"
