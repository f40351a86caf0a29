# shellcheck shell=bash disable=SC2154
# Prepares an interactive bash to run statements. It is loaded after checks.sh and the rest, and $__gc_token is set.
# A statement arrives as two lines, of which the second matters only if the first is cut short:
#
#   __gc_begin ...; eval '{ __gc_resume LINE "$_" && :; TEXT
#   { __gc_end $? ...; } 2>/dev/null; }' <&$__gc_in
#   __gc_end $? cut

set +H +o history +m
unset HISTFILE PROMPT_COMMAND MAILCHECK IGNOREEOF TMOUT 2>/dev/null
# Start-up files take an empty prompt for a script's. This one is set, but prints nothing into a page's log.
PS1='\[\]' PS2=''
# Nothing may wait for a terminal.
export PAGER=cat GIT_PAGER=cat MANPAGER=cat SYSTEMD_PAGER=cat LMOD_PAGER=None MODULES_PAGER=cat GIT_TERMINAL_PROMPT=0
# These numbers are far from the descriptors that a page may open.
__gc_out=247 __gc_in=248 __gc_commands=249
exec 247>&1 248</dev/null 249<&0
export GUIDECHECK_MARKS="$__gc_token $$ $__gc_out $__gc_commands"
__gc_open='' __gc_status=0 __gc_options='' __gc_strict='' __gc_last=$_ __gc_pipe=0
# Failures are logged here by what cannot stop a statement: a script, or a command in the background.
__gc_state=${GUIDECHECK_STATE-} __gc_log=${GUIDECHECK_STATE:+$GUIDECHECK_STATE/failures}
[[ -z $__gc_log ]] || : >|"$__gc_log"

# Keeps a prompt that the page has set, as ~/.bashrc does, out of the output until the next statement.
__gc_hush() { [[ ${PS1-} == '\[\]' ]] || __gc_prompt=${PS1-} PS1='\[\]'; }

__gc_mark() { builtin printf '\036%s %s\n' "$__gc_token" "$*" >&"$__gc_out"; }

# Make $1, or else nothing, the standard input of the statements that follow.
__gc_input() {
  if (($#)); then exec 248<<<"$1"; else exec 248</dev/null; fi
}

# Begins statement $1 of step $2. $3 says whether to stop at a failure. $4 and $5 are for watch.sh.
__gc_begin() {
  local IFS=' ' running
  __gc_open=$1 __gc_strict=$3 __gc_pid=$$ __gc_unchecked=$4 __gc_guards=0 __gc_signals=0 __gc_behind=''
  export GUIDECHECK_STEP=$__gc_token.$2
  __gc_functions+=${5:+ $5}
  __gc_refresh
  # A sourced file may have replaced our trap.
  set -E +H +m +o history
  builtin trap -- "$__gc_handler$__gc_theirs" ERR
  # The page's INT trap would keep a statement from being stopped. Within `eval`, bash 4 would make INT fatal.
  builtin trap - INT
  # What already runs in the background is spared if this step has to be ended.
  if [[ -r /proc/$$/task/$$/children ]]; then
    builtin read -r running <"/proc/$$/task/$$/children" || : # It has no line end, and the ERR trap is slow.
  else
    running=$(builtin jobs -p)
  fi
  __gc_mark begin "$1" "${running//$'\n'/ }"
}

# Give the page back its $? and its options, which are off between statements. $1 is the statement's line, and $2 its $_.
__gc_resume() {
  __gc_shift=$(($1 - BASH_LINENO[0]))
  [[ -z ${__gc_prompt-} ]] || PS1=$__gc_prompt __gc_prompt=''
  [[ -z $__gc_options ]] || set "-$__gc_options"
  { return "$__gc_status"; } 2>/dev/null
}

# Prints the command that gives the page back its PIPESTATUS too.
__gc_last_pipeline() {
  [[ $__gc_pipe != *" "* ]] || builtin printf %s "{ __gc_return ${__gc_pipe// / | __gc_return } && case 0 in esac; } 2>/dev/null; "
}

# Ends the open statement. $1 is its status, and $2 says if it was cut short. Otherwise $_ and PIPESTATUS follow.
__gc_end() {
  [[ -n $__gc_open ]] || return 0
  __gc_options=${-//[^aeuxv]/}${__gc_errexit-} __gc_errexit=''
  set +aeuxv
  __gc_hush
  local IFS=' ' number=$__gc_open
  if [[ -z ${__gc_before-} ]]; then
    __gc_pipe=${*:4} __gc_last=${3-$__gc_last}
  fi
  if [[ -n $__gc_log && (-z ${__gc_before-} || -n $__gc_strict) ]]; then
    __gc_behind=.
    [[ -z $__gc_started ]] || __gc_collect 0
    [[ ! -s $__gc_log ]] || __gc_send_log
  fi
  __gc_status=${__gc_cause:-$1} __gc_open='' __gc_cause=''
  # After `exec > >(tee log)`, the mark could overtake the output.
  [[ /dev/fd/1 -ef /dev/fd/$__gc_out || ! -p /dev/fd/1 ]] || command -p sleep 0.1
  __gc_mark end "$number" "$__gc_status" "$2" "${PWD//$'\n'/ }"
  __gc_status=${__gc_before:-$__gc_status} __gc_before=''
}

# Reports the failures in the log as the open statement's, and empties it.
__gc_send_log() {
  local kind status line
  while builtin read -r kind status line; do
    [[ $kind != failed || -z $__gc_strict ]] || __gc_mark logged "$__gc_open" "$status" "$line"
  done <"$__gc_log"
  : >|"$__gc_log"
}

# Gives what was put in the background a moment in which to fail. The page's $? stays as it was.
__gc_linger() {
  local pause
  __gc_before=$__gc_status __gc_behind=.
  for pause in 0.01 0.02 0.04 0.08 0.15 0.2 0.2 0.3; do
    __gc_collect 0
    [[ -n $__gc_started ]] || break
    command -p sleep "$pause"
  done
} 2>/dev/null

__gc_report() {
  if [[ -n $__gc_behind ]]; then
    [[ -z $__gc_strict || -z $__gc_log ]] || builtin echo "$3 $1 $2" >>"$__gc_log"
    return 0
  fi
  [[ -n $__gc_open && ($3 == exit || -n $__gc_strict || -o errexit) ]] || return 0
  __gc_mark "$3" "$__gc_open" "$1" "$2"
  [[ $3 == failed ]] || return 0
  # `set -e` would log the reader out. The step fails, and the shell is kept for the steps that clean up.
  [[ ! -o errexit ]] || __gc_errexit=e
  set +e
  __gc_cause=$1
  __gc_hush
  # An interrupt drops the rest of the statement.
  builtin kill -INT "$$"
  [[ $BASHPID == "$$" ]] || builtin exit "$1"
}

# Run $1 in a subshell, with its standard error kept apart. The page's $? and options stay as they were.
__gc_apart() {
  local __gc_errors __gc_code
  __gc_before=$__gc_status
  set +aeuxv
  __gc_errexit=$__gc_options
  { __gc_errors=$(set +u && eval "$1" 2>&1 >&3 3>&- </dev/null) && :; } 3>&"$__gc_out"
  __gc_code=$?
  __gc_mark errors "$__gc_open"
  builtin printf %s "$__gc_errors" >&"$__gc_out"
  return "$__gc_code"
}
