# shellcheck shell=bash
# Prints Lmod's catalogue: a line of JSON with the whole hierarchy, then a name a line.

# This program reads every modulefile, with no cache, which may take too long on a large site.
command -p timeout 60 "${LMOD_CMD%/*}/spider" -o jsonSoftwarePage "${MODULEPATH-}" 2>/dev/null || module -t spider 2>&1
echo
# Only this knows the aliases.
module -t avail 2>&1
