# shellcheck shell=sh
# Runs in a container, and becomes the prompt that a page opens there: enter.sh [--any-shell] PROGRAM ARGUMENTS...

# As on a terminal, only the first task is the prompt.
case "${GUIDECHECK_LAUNCH-} " in *_PROCID=[1-9]*) exit 0 ;; esac

# The page has not asked for bash, so it is no fault of the page's if the image has none.
if [ "$1" = --any-shell ]; then
  shift
  command -v "$1" >/dev/null || echo bash >>"${0%/*}/containers.log"
fi
exec "$@"
