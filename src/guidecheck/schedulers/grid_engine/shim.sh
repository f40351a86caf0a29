# shellcheck shell=bash disable=SC2154
# What the shims of Grid Engine's commands do. runner/shims/shim.sh calls these, and defines what they use.

grid_engine_nodes() { cut -d' ' -f1 "${PE_HOSTFILE:-/dev/null}"; }

# Sets `count` to the number of words that the option $1 takes. $2 is the word after it. options.py has the same table.
grid_engine_count() {
  case $1 in
  -clear | -cwd | -h | -hard | -help | -inherit | -noshell | -nostdin | -notify | -soft | -terse | -V | -verbose | -verify) count=0 ;;
  -pe | -clears) count=2 ;;
  -adds | -mods) count=3 ;;
  -binding) if [[ ${2-} =~ ^(env|pe|set)$ ]]; then count=2; else count=1; fi ;;
  *) count=1 ;;
  esac
}

# Reads the options that begin its arguments into `values`, and sets `taken` to the number of their words.
grid_engine_read() {
  local count
  taken=0
  while [[ ${1-} == -?* ]]; do
    grid_engine_count "$@"
    ((count < $#)) || break
    [[ $1 != -cwd ]] || unset 'values[wd]'
    [[ $1 == -@ ]] || values[${1#-}]=${*:2:count}
    shift $((count + 1))
    taken=$((taken + count + 1))
  done
}

# Saves in the folder $1 what leads a job's variables to the folders of `isolate`, after its profile has set them anew.
grid_engine_isolate() {
  local key own=/${GUIDECHECK_TAG%%:*}
  for key in $(compgen -e); do
    # shellcheck disable=SC2016
    [[ ${!key} != /*"$own" ]] || printf '[ "${%s-}" != %q ] || %s=%q\n' "$key" "${!key%"$own"}" "$key" "${!key}"
  done >"$1/isolated.sh"
}

# Runs qsub for the page. A job of `-sync y` may be over before any listing shows it, so its id is saved.
grid_engine_submit() {
  grid_engine_isolate "$call"
  real "$@" | tee "$call/receipt"
  return "${PIPESTATUS[0]}"
}

# Runs qrsh for the page. Unless it is told to wait, qrsh gives up if no host is free.
grid_engine_attach() {
  real "$@"
  local status=$? started
  ls "$call" >/dev/null
  # A job may be over before any listing shows it. Without its id, the log of what failed in it would not be read.
  if started=$(compgen -G "$call/starts.*"); then echo "${started##*.}" >"$call/receipt"; fi
  [[ ! -s $call/status ]] || return "$(<"$call/status")"
  ((status)) || return 0
  compgen -G "$call/starts.*" >/dev/null || echo "qrsh ended with status $status before its job began." >"$call/unstarted"
  return "$status"
}

# Runs a qrsh that makes no job. With -inherit it starts a task of the job that it is in, on the host that it names.
grid_engine_task() {
  local -A values=()
  local taken program
  grid_engine_read "${@:2}"
  if [[ -z ${values[inherit]+set} ]] || (($# < taken + 3)); then
    real "$@"
    return
  fi
  program=("${SHELL:-/bin/sh}" -c "${*:taken+3}")
  [[ -z ${values[noshell]+set} ]] || program=("${@:taken+3}")
  real "${@:1:taken+1}" -noshell "${@:taken+2:1}" /bin/bash -p "$state/sge_start.sh" task '' "${program[@]}"
}

qrsh_alone() {
  [[ " $* " == *' -inherit '* ]] || grid_engine_unsupported
  grid_engine_task qrsh "$@"
}

grid_engine_unsupported() {
  echo "$name" >>"$state/unsupported${own_job:+.$own_job}"
  refuse "$name was not run, since its jobs could not be held to the site's limits"
}

# Submits a stub, as start.py does. The job is found by its tag, and is held to the time limit from outside.
grid_engine_qsub_alone() {
  local -A values=()
  local options words line taken folder key title=STDIN watched='' forced=() ours=() home=${state%/*}/home status
  grid_engine_read "$@"
  options=("${@:1:taken}")
  shift "$taken"
  [[ -e $state/sge_start.sh && -z ${values[C]+set} && " ${options[*]} " != *' -@ '* ]] || grid_engine_unsupported
  folder=$(mktemp -d "$state/calls/XXXXXXXX") || return
  if [[ ${values[b]-} == [yY]* ]]; then
    title=${1%%[ ;]*} && printf '#!/bin/bash\n%s\n' "$*" >"$folder/program" && set --
  else
    [[ ${1:--} == - ]] || title=$1
    cat -- "${1:--}" >"$folder/program" || return
    shift
  fi
  grid_engine_isolate "$folder"
  copy_script "$folder/program" "$folder" '^(#\$.*)[[:blank:]]-(m|M)[[:blank:]]+[^[:blank:]]+(.*)' "$folder/isolated.sh" || return
  if [[ -n $watched ]]; then mv "$folder/script/program" "$folder/watched"; fi
  values=()
  while read -ra words; do grid_engine_read "${words[@]}"; done < <(
    cat "${SGE_ROOT:-/var/lib/gridengine}/${SGE_CELL:-default}/common/sge_request" .sge_request 2>/dev/null | sed 's/#.*//'
    sed -n "s/^#\\$//; T; s/#.*//; s/[\"']//g; p" "$folder/program"
  )
  grid_engine_read "${options[@]}"
  [[ -n ${values[cwd]+set} ]] || values[wd]=${values[wd]:-$home}
  for key in wd o e i; do
    line=${values[$key]-} line=${line/#\~\//$home/} line=${line//\$HOME/$home}
    [[ -z $line ]] || ours+=("-$key" "$line")
  done
  [[ ! -e $state/forced.grid_engine ]] || mapfile -t forced <"$state/forced.grid_engine"
  {
    printf '#!/bin/bash -p\nexec /bin/bash -p %q script %q %q "$@"\n' "$state/sge_start.sh" "$folder" "${values[S]-}"
    grep '^#\$' "$folder/program"
  } >"$folder/script/${title##*/}"
  line=$(real qsub "${options[@]}" "${ours[@]}" -hard "${forced[@]}" -b n -m n -S /usr/bin/env \
    -ac "guidecheck=${GUIDECHECK_TAG-}+$watched" "$folder/script/${title##*/}" "$@")
  status=$?
  [[ -z $line ]] || printf '%s\n' "$line"
  if [[ $line =~ ^(Your\ job(-array)?\ )?([0-9]+)\.?([0-9:-]*) ]]; then
    echo "${BASH_REMATCH[3]}" >>"$state/jobs"
    # It may have come and gone between two listings. listing.py reads this.
    echo "${BASH_REMATCH[3]} ${BASH_REMATCH[4]} ${GUIDECHECK_TAG-}+$watched" >>"$state/sge_submitted"
  fi
  exit "$status"
}

# Refuses any argument but the ids of the page's jobs, and the options that $1 matches.
grid_engine_only_ids() {
  local word
  for word in "${@:2}"; do [[ $word =~ ^([0-9][0-9.:,-]*|$1)$ ]] || grid_engine_unsupported; done
  find_ids -t "${@:2}"
}

grid_engine_qdel_alone() {
  grid_engine_only_ids '-[ft]' "$@"
  note_cancelled "${ids[@]}"
  real qdel "$@"
}

grid_engine_qhold_alone() { grid_engine_only_ids -t "$@" && real qhold "$@"; }

grid_engine_qrls_alone() { grid_engine_only_ids -t "$@" && real qrls "$@"; }

# Without this, the function of another scheduler's qalter would answer.
grid_engine_qalter_alone() { grid_engine_unsupported; }
