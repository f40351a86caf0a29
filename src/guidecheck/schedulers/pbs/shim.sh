# shellcheck shell=bash disable=SC2154
# What the shims of PBS's commands do inside a job. runner/shims/shim.sh calls these, and defines what they use.

pbs_nodes() { cat "${PBS_NODEFILE:-/dev/null}"; }

# Notes that the command is not run, and says why.
pbs_unsupported() {
  echo "$name" >>"$state/unsupported${own_job:+.$own_job}"
  refuse "$name was not run, since $1"
}

# The job is found by its folder or its record, and is held to the time limit from outside.
qsub_alone() {
  local options=() forced=() word folder status watched=''
  local mail='^(#PBS.*)[[:blank:]]-(m|M)[[:blank:]]*[^[:blank:]]+(.*)'
  [[ ! -e $state/forced.pbs ]] || mapfile -t forced <"$state/forced.pbs"
  while (($#)) && [[ ! -f $1 && $1 != -- ]]; do
    case $1 in
    -[mM]) shift ;;
    -[NeoS]) options+=("$1" "${2-}") && shift ;;
    *) options+=("$1") ;;
    esac
    shift
  done
  folder=$(mktemp -d "$state/calls/XXXXXXXX") || refuse "cannot write in the workspace"
  if [[ -e $state/pbs_launch.sh && " ${options[*]} " != *' --version '* ]]; then
    pbs_launched "$@" || exit
    set -- "${launched[@]}"
  elif [[ " ${options[*]} $([[ ! -f ${1-} ]] || grep '#PBS' -- "$1")" =~ stage(in|out)\ *= ]]; then
    pbs_unsupported "PBS would write in the account's real home"
  elif [[ -f ${1-} ]] && copy_script "$1" "$folder" "$mail" "$state/pbs_start.sh"; then
    set -- "$folder/script/${1##*/}" "${@:2}"
  fi
  word=$(real qsub "${options[@]}" -m n "${forced[@]}" "$@")
  status=$?
  [[ -z $word ]] || printf '%s\n' "$word"
  if [[ $word =~ ^[0-9]+ ]]; then
    echo "${BASH_REMATCH[0]}" >>"$state/jobs"
    [[ ! -d $state/pbs ]] || echo "$word parent ${GUIDECHECK_TAG-}+$watched" >"$state/pbs/$word.queued"
  fi
  exit "$status"
}

# Sets `launched` to the operands with which a job on Torque or OpenPBS runs through launch.sh, as launch.py has it.
pbs_launched() {
  local script=${1:--} base=${1:-STDIN} asked
  local in_home='stage(in|out) *=|[sS]andbox *= *[pP]|[[:space:]]-k[[:space:]]*[oe]+[[:space:]]'
  if [[ $script == -- ]]; then
    echo "${GUIDECHECK_TAG-}" >"$folder/tag" && echo 'reads_profile=' >"$folder/settings"
    [[ ${2-} == */* ]] || set -- -- "./${2-}" "${@:3}"
    printf '#!/bin/bash\nexec %q "$@"\n' "$2" >"$folder/program"
    launched=(-- /bin/bash "$state/pbs_launch.sh" job "$folder" "${@:3}")
  else
    base=${base##*/}
    # A directive that goes on in the next line is put on one.
    mkdir "$folder/in" && cat -- "$script" | LC_ALL=C awk '
      !is_in && /^[ \t]*#PBS/ { while (sub(/\\[ \t\r]*$/, "") && (getline more) > 0) { $0 = $0 more; rest = rest "\n#" } }
      { print $0 rest; rest = ""; if ($0 !~ /^[ \t\r]*(#|$)/) is_in = 1 }' >"$folder/in/$base" || return
    copy_script "$folder/in/$base" "$folder" "$mail" && mv -- "$folder/script/$base" "$folder/program" || return
    asked=$(LC_ALL=C sed -nE '/^[[:space:]]*(#|$)/!q; /^[[:space:]]*#PBS/p' "$folder/program")
    printf '#!/bin/bash\n%s\nexec /bin/bash %q job %q "$@"\n' "$asked" "$state/pbs_launch.sh" "$folder" >"$folder/script/$base"
    [[ ! " $asked ${options[*]} " =~ .*[[:space:]]-S[[:space:]]*([^[:space:]@,]+) ]] ||
      printf 'shell=%q\n' "${BASH_REMATCH[1]}" >"$folder/settings"
    launched=("$folder/script/$base" "${@:2}")
  fi
  [[ ! " ${asked-} ${options[*]} " =~ $in_home ]] || pbs_unsupported "PBS would write in the account's real home"
}

# PBS starts each task in the account's real home. pbsdsh ends with 0 even if a task has failed.
pbsdsh_alone() {
  local options=() failed
  [[ -e $state/pbs_launch.sh ]] || { real pbsdsh "$@"; return; }
  while [[ ${1-} == -* && ${options[*]: -1} != -- ]]; do
    if [[ $1 == -[cehn] ]]; then options+=("$1") && shift; fi
    options+=("${@:1:1}")
    shift
  done
  (($#)) || { real pbsdsh "${options[@]}"; return; }
  failed=$(mktemp "$state/calls/XXXXXXXX") || refuse "cannot write in the workspace"
  real pbsdsh "${options[@]}" /bin/bash "$state/pbs_launch.sh" task "$failed" "$@" || return
  [[ ! -s $failed ]] || return "$(head -n 1 "$failed")"
}

# Refuses a command unless it names jobs, and only the page's. $1 matches its options that take a value.
pbs_own_only() {
  find_ids "$@"
  [[ ${#ids[@]} != 0 && " ${*,,} " != *' all '* && " $* " != *' '[0-9]*@* ]] || refuse_others
}

qdel_alone() {
  pbs_own_only '-[bmtW]' "$@"
  note_cancelled "${ids[@]}"
  real qdel "$@"
}

qhold_alone() { pbs_own_only '-[ht]' "$@" && real "$name" "$@"; }

qrls_alone() { qhold_alone "$@"; }

qrerun_alone() { qhold_alone "$@"; }

qsig_alone() { pbs_own_only -s "$@" && real qsig "$@"; }

qalter_alone() {
  [[ ! " $* " =~ \ -[klmoe]|stage(in|out)|sandbox ]] || pbs_unsupported "the change could not be held to the site's limits"
  pbs_own_only '-[aAchjNpPrRSuW]' "$@" && real qalter "$@"
}
