# shellcheck shell=bash disable=SC2154,SC2034
# Sourced by a shim just before it runs the real program. A scheduler starts jobs outside the confinement, so this
# changes each request to start its command through launch.sh. confine.py puts the settings before this file, and
# each scheduler's confine.sh after it. There, NAME_confined changes the array `words`, the arguments of NAME.
# Where an earlier scheduler has a command of the same name, the function is SCHEDULER_NAME_confined.

# Runs the program at the path $2, whose name is $1, with the other arguments.
run_confined() {
  local command=$1 words=("${@:3}") at=0 input='' folder script python handler
  local -A given=()
  # A page that submits nothing is spared this.
  [[ -x $here/launch ]] || { mkdir -p "$here/as" "$here/jobs" && chmod +x "$here/launch"; } || return
  if handler=$(function_for "$1" confined); then "$handler" || return; fi
  [[ -z $input ]] || exec <"$input"
  if [[ -n ${GUIDECHECK_BROKER-} && " $setuid_clients " == *" $1 "* ]] && find_python; then
    set_libraries_aside
    exec "${through[@]}" "$python" -ISB "$here/broker.py" ask "$2" "${words[@]}"
  fi
  exec "${through[@]}" "$2" "${words[@]}"
}

# Reads options from words[at] on, by the table of the command $1, and leaves `at` at the first operand.
# Puts their values in `given`, by full name. syntax/options.py has the same rules.
read_options() {
  local table=${option_tables[$1]} word name entry
  while word=${words[at]-} && [[ $word == -?* ]]; do
    at=$((at + 1))
    if [[ $word == -- ]]; then
      given[--]=''
      return
    elif [[ $word == --* || (${#word} -gt 2 && $table == *" ${word:1}"[=.]" "*) ]]; then
      word=${word#-} word=${word#-} name=${word%%=*}
      if [[ $table =~ \ ("$name")([=?.])\  || $table =~ \ ("$name"[^\ :=?.]*)([=?.])\  ]]; then
        name=${BASH_REMATCH[1]} entry=${BASH_REMATCH[2]}
      else
        # A site's own option takes the next word, unless that is the program.
        entry='='
        if [[ ${words[at]-} == -* || -z ${words[at + 1]+more} || -f ${words[at]} ]] || type -P -- "${words[at]}" >/dev/null; then entry=.; fi
      fi
      given[${name:-=}]=''
      if [[ $word == *=* ]]; then
        given[${name:-=}]=${word#*=}
      elif [[ $entry == = ]]; then
        given[$name]=${words[at]-} at=$((at + 1))
      fi
    else
      while word=${word:1} && [[ -n $word && $table =~ \ "${word:0:1}":([^\ =?.]+)([=?.])\  ]]; do
        name=${BASH_REMATCH[1]} entry=${BASH_REMATCH[2]}
        given[$name]=''
        [[ $entry != . ]] || continue
        given[$name]=${word:1}
        [[ -n ${word:1} || $entry != = ]] || given[$name]=${words[at]-} at=$((at + 1))
        break
      done
    fi
  done
}

# Succeeds if one of these options was given.
has_option() {
  local name
  for name in "$@"; do [[ -z ${given[$name]+set} ]] || return 0; done
  return 1
}

# Adds to `given` what the directives of the script $2 say and the command $1 does not. $3 is what starts one.
read_directives() {
  local name words=() at=0
  local -A typed=()
  for name in "${!given[@]}"; do typed[$name]=${given[$name]}; done
  read -rd '' -a words < <(LC_ALL=C sed -nE "/^[[:space:]]*(#|\$)/!q; s/[[:space:]]#.*//; s/[\"']//g; s/^$3//p" "$2")
  while ((at < ${#words[@]})); do read_options "$1" && at=$((at + 1)); done
  for name in "${!typed[@]}"; do given[$name]=${typed[$name]}; done
}

# Prints $1 quoted for any shell of the Bourne family.
quoted() { printf "'%s'" "${1//\'/\'\\\'\'}"; }

# A job may write in the temporary folders that the site gives it, but not in one that it merely inherits from here.
note_inherited() {
  local name entry value trial
  for name in $temporary; do
    value=${!name-}
    for entry in "${through[@]}"; do [[ $entry != "$name"=* ]] || value=${entry#*=}; done
    [[ $value == /* && -d $value && $value != /tmp ]] || continue
    if trial=$(mktemp -p "$value" 2>/dev/null); then rm -f -- "$trial"; else printf '%s\0' "$value" >>"$here/inherited"; fi
  done
}

# Makes the command at words[at] start confined. The launcher bears its name, since a job is named after its program.
confine_command() {
  local link=$here/as/${words[at]##*/}
  note_inherited
  [[ -L $link ]] || ln -s ../launch "$link" 2>/dev/null || [[ -L $link ]] || link=$here/launch
  words=("${words[@]:0:at}" "$link" task "${words[@]:at}")
}

# Saves its input as a program named $1 in a new `folder`, and sets `launch` to a line that runs it confined.
save_program() {
  note_inherited
  folder=$(mktemp -d "$here/jobs/XXXXXXXX") && mkdir "$folder/script" && cat >"$folder/$1" && chmod +x "$folder/$1" || return
  launch="exec $(quoted "$here/launch") script $(quoted "$folder/$1") \"\$@\""
}

# Replaces the script at words[at], or else on standard input, by one with the same directives that runs it confined.
# The original is saved under the name $1, and `script` is set to it. A line that matches $2 goes on in the next.
confine_script() {
  local launch copy
  if ((at < ${#words[@]})); then
    save_program "$1" <"${words[at]}" || return
    copy=$folder/script/${words[at]##*/}
    words[at]=$copy
  else
    save_program "$1" || return
    copy=$folder/script/input input=$copy
  fi
  script=$folder/$1
  # With -p, bash neither reads BASH_ENV nor drops exported functions. The rest is kept for the scheduler to read.
  LC_ALL=C launch=$launch continued=${2-} awk '
    NR == 1 && /^#!/ { print "#!/bin/bash -p" (/\r$/ ? "\r" : ""); next }
    !is_in && !goes_on && !/^[ \t\r]*(#|$)/ { print ENVIRON["launch"]; is_in = 1 }
    { print; goes_on = ENVIRON["continued"] != "" && (goes_on ? /\\$/ : $0 ~ ENVIRON["continued"]) }
    END { if (NR && !is_in) print ENVIRON["launch"] }' "$script" >"$copy" && chmod +x "$copy"
}

# Fails as a stopped write does if one of these logs lies outside. The scheduler would write it, unconfined.
# A relative one is in the folder $1.
check_logs() {
  local path each is_inside
  for path in "${@:2}"; do
    [[ -n $path && $path != none ]] || continue
    [[ $path == /* ]] || path=${1:-.}/$path
    path=$(readlink -m -- "$path") is_inside=''
    while IFS= read -rd '' each; do
      [[ $path/ != "${each%/}"/* ]] || is_inside=1
    done < <(cat "$here/writable" && printf '%s\0' /tmp /var/tmp /dev)
    for each in $temporary; do
      [[ ${!each-} != /* || $path/ != "${!each%/}"/* ]] || grep -qzxF -- "${!each}" "$here/inherited" || is_inside=1
    done
    [[ -n $is_inside || ! -d ${path%/*}/ ]] || { echo "$command: cannot write '$path': Permission denied" >&2 && return 1; }
  done
}

# Notes that something is about to run unconfined, and why.
note_unconfined() { echo "other $1" >>"$here/logs/$own_job@$HOSTNAME"; }

# In a job, ssh reaches the job's other nodes.
ssh_confined() {
  local remote
  read_options ssh && at=$((at + 1)) && read_options ssh
  if ((at >= ${#words[@]})); then remote="exec \"\$SHELL\" -l"; else remote=${words[*]:at}; fi
  has_option V G Q O N W s ||
    words=("${words[@]:0:at}" "$(quoted "$here/launch") task \"\$SHELL\" -c $(quoted "$remote")")
}
