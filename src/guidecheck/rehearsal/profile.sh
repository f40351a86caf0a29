# shellcheck shell=bash disable=SC1090,SC1091
# The rehearsal's /etc/profile. It leaves PATH alone, so a login shell within a job keeps its modules.

. /etc/rehearsal.env
# Sets BASH_ENV, so that bash scripts know `module` too, as at most centres. Also defines load_default_modules.
. /etc/modules.env

export MODULEPATH=${MODULEPATH:-/rehearsal/apps/modules}
if [ -n "${BASH_VERSION-}" ]; then
  . "$BASH_ENV"
  # Once only: a job that inherits its environment keeps what was swapped or unloaded.
  if [ -z "${__REHEARSAL_LOGGED_IN-}" ]; then
    export __REHEARSAL_LOGGED_IN=1
    if [ -d /rehearsal/apps/bin ]; then PATH=/rehearsal/apps/bin:$PATH; fi
    load_default_modules
  fi
  case $- in *i*) PS1='[\u@\h \W]\$ ' ;; esac
fi
unset -f load_default_modules
