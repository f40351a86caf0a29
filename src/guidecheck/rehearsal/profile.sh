# shellcheck shell=bash disable=SC1090,SC1091
# The rehearsal's /etc/profile. It leaves PATH alone, so a login shell within a job keeps its modules.

. /etc/rehearsal.env

export MODULEPATH=${MODULEPATH:-/rehearsal/apps/modules}
# A cache would go on offering a module that was removed.
export LMOD_IGNORE_CACHE=1
# As at most centres, bash scripts know `module` too.
export BASH_ENV=/usr/share/lmod/lmod/init/bash
if [ -n "${BASH_VERSION-}" ]; then
  . "$BASH_ENV"
  case $- in *i*) PS1='[\u@\h \W]\$ ' ;; esac
fi
