# shellcheck shell=bash disable=SC2154
# Runs at the site's end of a connection. It owns the connection's input, so that it can act while the shell is busy.
#
#   "#> TEXT"   a line for the login shell
#   "#! TEXT"   a command of the relay's own
#   "#= SIZE"   the next SIZE bytes are one of those two, in ASCII. bash reads a line byte by byte, but this at once.
#
# The first two are comments to bash, so a line meant for a nested session that has ended does nothing.
# The login shell writes to standard output, the relay to standard error. Either may hold marks: one line
# that begins with the byte 036 and $token, which the caller sets.

mark() { printf '\036%s %s\n' "$token" "$*"; }

# Run command $2 outside the login shell, and report its standard error and status under the number $1.
aside() {
  local errors='' status=0
  # To ask only whether the relay answers takes no process.
  if [[ $2 != : ]]; then
    mark begin "$1"
    { errors=$(eval "$2" 2>&1 >&3 </dev/null); } 3>&1
    status=$?
  fi
  [[ -z $errors ]] || { mark errors "$1" && printf %s "$errors"; }
  mark end "$1" "$status"
} >&2

# Run command $2 in the background, and report only its status under the number $1.
behind() {
  {
    (eval "$2") 2>/dev/null
    mark end "$1" "$?" >&2
  } </dev/null >/dev/null &
  disown
}

# Start "$@" as the shell that "#>" lines go to.
start() {
  [[ -z ${to_shell-} ]] || exec {to_shell}>&-
  exec {to_shell}> >(
    trap : INT
    GUIDECHECK_SHELL=$token "$@" 2>&1
    mark ended $?
  )
}

# Send the shell a line that is made of $1 and $2.
tell() { echo -E "$1$2" 1>&"$to_shell"; } 2>/dev/null

# Start a login shell in the folder $1, which is also its HOME. With $2, it begins from the environment that
# process $2 was given, which is sshd's: what the account's own .bashrc exported since then stays out.
# Any further arguments are a command that the shell is started through.
login() {
  local entry environment=() clear=()
  if [[ -n ${2-} && -r /proc/$2/environ ]]; then
    while IFS= read -r -d '' entry; do environment+=("$entry"); done <"/proc/$2/environ"
    [[ ${#environment[@]} == 0 ]] || clear=(-i)
  fi
  cd "$1" || return
  # bash passes a hang-up on to its jobs' process groups. To spare the connection's, this one does not, and the login
  # shell gets a group of its own.
  trap exit HUP
  set -m
  env "${clear[@]}" "${environment[@]}" HOME="$PWD" SHELL="$BASH" GUIDECHECK_SHELL="$token" \
    "${@:3}" "$BASH" --noediting -li
}

# Fill `children`, for a kernel that does not list a process's children. That takes a look at every process.
find_children() {
  local file line pid
  for file in /proc/[0-9]*/stat; do
    if [[ -O $file ]] && read -r line <"$file"; then
      # The name in brackets may hold anything. After it come the state and the parent.
      pid=${line%% *} line=${line##*) }
      line=${line#* }
      children[${line%% *}]+=" $pid"
    fi
  done
}

# Add to `victims` the processes that have $1 in their environment or descend from process $2. Spare the trees of the rest.
process_tree() {
  local tag=$1 root=$2 file line pid
  local -A children=() seen=([$$]=1)
  shift 2
  for pid in "$@"; do seen[$pid]=1; done
  line=$(LC_ALL=C exec grep -lszxF -- "$tag" /proc/[0-9]*/environ)
  [[ -e /proc/$$/task/$$/children ]] || find_children
  seen[$root]=
  # shellcheck disable=SC2086
  set -- "$root" $line
  while (($#)); do
    pid=${1//[!0-9]/}
    shift
    [[ -z ${seen[$pid]-} ]] || continue
    seen[$pid]=1
    [[ $pid == "$root" ]] || victims+=" $pid"
    for file in "/proc/$pid"/task/*/children; do
      line=
      read -r line <"$file"
      children[$pid]+=" $line"
    done
    # shellcheck disable=SC2086
    set -- "$@" ${children[$pid]-}
  done
} 2>/dev/null

# Send signal $1 to a step's processes and, if $2 is 1, interrupt its shell. The rest go to `process_tree`.
# Processes that got a gentler signal are remembered, since their parents may be gone by now.
interrupt() {
  [[ $1 != INT ]] || victims=
  process_tree "${@:3}"
  [[ $2 != 1 ]] || kill -INT "$4"
  # shellcheck disable=SC2086
  kill "-$1" $victims
} 2>/dev/null

# End the shell and all that it started. Besides those with its token, these are what descends from $1, or else from us.
hang_up() {
  local victims='' pid pause
  [[ -n ${to_shell-} ]] || return 0
  trap '' HUP TERM
  process_tree "GUIDECHECK_SHELL=$token" "${1:-$$}"
  # srun and salloc give back their allocation on a gentle signal.
  # shellcheck disable=SC2086
  kill -HUP $victims
  # A shell ends sooner than `sleep` starts, so the first looks follow each other at once.
  for pause in {1..100}_at_once 0.001 0.002 0.004 0.008 0.02 0.04 0.08 0.1{,,,,,,,}; do
    for pid in $victims; do
      [[ -e /proc/$pid/exe ]] || continue
      [[ $pause == *_at_once ]] || sleep "$pause"
      continue 2
    done
    return
  done
  # shellcheck disable=SC2086
  kill -KILL $victims
} 2>/dev/null

# Succeed if no process has got away that could print among a shell's output. session.sh copies that to descriptor 247.
has_output_alone() {
  local process file
  [[ -e /proc/$$/fd/1 ]] || return
  for process in /proc/[0-9]*; do
    [[ -O $process && $process != "/proc/$$" && $process != "/proc/$PPID" ]] || continue
    for file in "$process"/fd/{1,2,247}; do
      [[ ! $file -ef /proc/$$/fd/1 ]] || return
    done
  done
}

# After hang_up, begin afresh for another session, whose token is $1, and say whether that could be done.
renew() {
  if ! has_output_alone && ! { hang_up; has_output_alone; }; then
    token=$1 mark unfit
    return
  fi
  if [[ -n ${to_shell-} ]]; then
    exec {to_shell}>&-
    # This ends what was started while the shell was being ended. The next session need not wait for it.
    (hang_up "$BASHPID") </dev/null >/dev/null 2>&1 &
    disown
  fi
  trap exit HUP TERM
  token=$1 to_shell='' beat=600
  mark ready
}

# Send an empty line, which keeps a shell with a read-only TMOUT from logging out.
keep_alive() { [[ -z ${to_shell-} ]] || echo 1>&"$to_shell"; } 2>/dev/null

# Set $request to the next $1 bytes. A TMOUT in the environment may cut a read short.
read_request() {
  request=
  while ((${#request} < $1)); do
    IFS= read -r -N $(($1 - ${#request})) part || (($? > 128)) || exit 0
    request+=$part
  done
}

trap hang_up EXIT
trap exit HUP TERM
trap : PIPE
shopt -u xpg_echo
mark ready "$PPID" "${USER:-$(id -un)}" "$HOME"
# `texts` is filled by Relay.kept.
# shellcheck disable=SC2034
beat=600 request='' texts=()
while :; do
  if IFS= read -r -t "$beat" part; then
    request+=$part
    [[ $request != '#= '* ]] || read_request "${request:3}"
    case $request in
    '#> '*) printf '%s\n' "${request:3}" 1>&"$to_shell" 2>/dev/null ;;
    '#! '*)
      eval "${request:3}"
      [[ $beat == 600 ]] || keep_alive
      ;;
    esac
    request=
  elif (($? > 128)); then
    request+=$part
    keep_alive
  else
    exit 0
  fi
done
