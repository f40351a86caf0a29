#!/bin/bash
# One night, for cron, systemd and scrontab. Usage: nightly.sh PROJECT [options of guidecheck nightly]
# PROJECT is a checkout of your guide, with guidecheck[docs,notify] installed in its .venv.
set -eu
cd -- "${1:?Give the folder of the project.}"
shift

# scrontab sets none of these, and cron not all.
USER=$(id -un)
export HOME=~ USER LOGNAME=$USER PATH

# The addresses, if there are any: see docs/nightly.md.
if [ -f "$HOME/.config/guidecheck/notify.yml" ]; then
    export GUIDECHECK_NOTIFY_FILE="$HOME/.config/guidecheck/notify.yml"
fi

# Yesterday's pages are better checked than none.
if [ -e .git ]; then
    git pull --quiet --ff-only || echo "Could not update $PWD, so it is checked as it is." >&2
fi

# With exec, a signal reaches guidecheck, which then cancels its jobs.
exec .venv/bin/guidecheck nightly "$@"
