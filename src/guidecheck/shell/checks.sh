# shellcheck shell=sh disable=SC2154,SC3028
# What the checks that syntax/instrument/ puts into a text call. Most take the last status as $1, and return it.
# Whoever loads this defines `__gc_report STATUS LINE KIND`. It must work under `set -eu`, in any POSIX shell.

__gc_guards=0 __gc_signals=0 __gc_behind='' __gc_started=''

__gc_return() { return "$1"; }

# Reports that the command on line $2 failed. SIGPIPE is no failure, nor is a signal that the page may have sent.
__gc_failed() {
  case $__gc_guards:$1 in
  [1-9]* | *:0 | *:141) ;;
  *:129 | *:130 | *:138 | *:140 | *:143 | *:146) [ "$__gc_signals$__gc_behind" != 0 ] || __gc_report "$1" "$2" failed ;;
  *) __gc_report "$1" "$2" failed ;;
  esac
  return "$1"
}

# Reports SIGPIPE too, from a command on line $2 whose output no pipe reads.
__gc_cut_off() {
  [ "$__gc_guards" != 0 ] || __gc_report "$1" "$2" failed
  return "$1"
}

# With 1 in $2, begins a call whose failure the caller handles. With -1, ends it.
__gc_guard() {
  __gc_guards=$((__gc_guards + $2))
  return "$1"
}

# These come just before a `return` or an `exit`, on line $2, with the status $3.
__gc_returning() {
  case $3 in '' | *[!0-9]*) ;; *) __gc_failed "$3" "$2" || : ;; esac
  return "$1"
}

__gc_exiting() {
  __gc_collect 0
  case $3:${BASHPID:-$$} in
  0:* | :* | *[!0-9]*:*) ;;
  *:$$) __gc_report "$3" "$2" exit ;;
  *) __gc_failed "$3" "$2" || : ;;
  esac
  return "$1"
}

# These stand before and after `COMMAND &`. $2 is its line, and $3 lists the statuses that are no failure.
# It is empty if the text tests the status itself.
__gc_start() {
  __gc_behind=$__gc_behind.
  return "$1"
}

__gc_started() {
  __gc_behind=${__gc_behind%.}
  [ "$__gc_guards" = 0 ] && [ -n "$3" ] && [ -n "${__gc_strict-1}" ] || return 0
  __gc_own_children
  __gc_started="$__gc_started$!:$2:$3 "
}

# Forgets the background commands of a parent, which a subshell cannot wait for.
__gc_own_children() {
  __gc_self=${BASHPID-}
  [ -n "$__gc_self" ] || IFS=' ' read -r __gc_self __gc_rest </proc/self/stat
  [ "$__gc_self" = "${__gc_parent-}" ] || __gc_started='' __gc_parent=$__gc_self
}

# Takes the first background command off the list, and reports it if $1, its status, is a failure.
__gc_ended() {
  __gc_entry=${__gc_started%% *} __gc_started=${__gc_started#* }
  __gc_entry=${__gc_entry#*:}
  case ,${__gc_entry#*:}, in *,"$1",*) ;; *) __gc_failed "$1" "${__gc_entry%:*}" || : ;; esac
}

# Reports the background commands that have failed by now.
__gc_collect() {
  [ -n "$__gc_started" ] || return "$1"
  __gc_own_children
  __gc_running=''
  while [ -n "$__gc_started" ]; do
    if kill -0 "${__gc_started%%:*}"; then
      __gc_running="$__gc_running${__gc_started%% *} " __gc_started=${__gc_started#* }
    else
      wait "${__gc_started%%:*}" && :
      __gc_ended "$?"
    fi
  done
  __gc_started=$__gc_running
  return "$1"
} 2>/dev/null

# Stands for a bare `wait`, which would throw the statuses away. It has the caller's arguments, for a trap's sake.
__gc_wait() {
  { __gc_traced=${-#*x} __gc_flags=$- && set +x; } 2>/dev/null
  __gc_own_children
  __gc_seen=$__gc_signals __gc_code=0
  while [ -n "$__gc_started" ] && [ "$__gc_signals" = "$__gc_seen" ]; do
    wait "${__gc_started%%:*}" && :
    __gc_code=$?
    [ "$__gc_signals" != "$__gc_seen" ] || __gc_ended "$__gc_code"
  done
  if [ "$__gc_signals" = "$__gc_seen" ]; then
    wait && :
    __gc_code=$?
  fi
  [ "$__gc_traced" = "$__gc_flags" ] || set -x
  { return "$__gc_code"; } 2>/dev/null
}

__gc_disown() {
  __gc_started=''
  "$@"
}

__gc_signalled() {
  __gc_signals=$((__gc_signals + 1))
  return "$1"
}

# Prints the path of the watched copy of the script $2, or $2 itself if it has none. $1 is the test that it must pass.
__gc_copy() {
  if test "$1" "$2" && [ -f "$2" ] && __gc_sum=$(command -p cksum <"$2"); then
    __gc_sum=$__gc_state/scripts/${__gc_sum%% *}-${__gc_sum##* }/${2##*/}
    [ ! -e "$__gc_sum" ] || set -- "$1" "$__gc_sum"
  fi
  printf %s "$2"
} 2>/dev/null

# In bash, watch.sh and modules.sh replace these.
__gc_module() { "$@"; }
__gc_trap() { "$@"; }
