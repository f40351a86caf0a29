# shellcheck shell=bash
# Prepares to run one of our programs on the Python of a node.

# Sets `python` to the node's own Python 3. One that a module or a page has put on PATH comes last.
find_python() {
  for python in /usr/bin/python3 /usr/libexec/platform-python /usr/local/bin/python3; do
    [[ ! -x $python ]] || return 0
  done
  python=$(type -P python3)
}

# Hides a module's libraries, which may not suit that Python. launcher.py and broker.py give them back to the command.
set_libraries_aside() {
  local name
  for name in LD_LIBRARY_PATH LD_PRELOAD; do
    [[ -z ${!name+set} ]] || export "GUIDECHECK_SAVED_$name=${!name}"
    unset "$name"
  done
}
