# shellcheck shell=bash disable=SC2154
# What the shims of LSF's commands do by themselves. runner/shims/shim.sh calls these, and defines what they use.

# A shell that is given its commands as input is no session. Only the shim sees that input, so it tells request.py.
if [[ $1 == bsub && (-p /dev/stdin || -s /dev/stdin) ]]; then
  # shellcheck disable=SC2034 # It is read by its name.
  GUIDECHECK_HAS_INPUT=yes __gc_variables+=(GUIDECHECK_HAS_INPUT)
fi

lsf_nodes() { tr ' ' '\n' <<<"${LSB_MCPU_HOSTS-}" | sed -n 'p;n'; }

# Runs a bsub that waits for its job, and notes if launch.sh was never reached.
lsf_waiting() {
  real "$@" && return
  local status=$?
  ls "$call" >/dev/null
  [[ -e $call/started ]] || echo "bsub ended with status $status." >"$call/unstarted"
  return "$status"
}

# Notes that the command is not run, and says why.
lsf_unsupported() {
  echo "$name" >>"$state/unsupported${own_job:+.$own_job}"
  refuse "$name was not run, since $1"
}

# In a job, only options that can neither reach the real home nor need a terminal are taken. The new job is found by
# its tag, and is held to the time limit from outside.
bsub_alone() {
  local options=() forced=() folder word asked status watched=''
  local mail='^(#BSUB.*)[[:blank:]]-(B|Ne?|(u|Jd|notify)[[:blank:]]+("[^"]*"|[^[:blank:]]+))([[:blank:]].*|$)'
  local risky='[[:space:]]-(I[[:alpha:]]*|Ep?|f|k|rnc|data|stage|json|yaml|jsdl[_a-z]*|pack|clusters|outdir|cwd)[[:space:]]'
  local homely='[[:space:]]-[oe]o?[[:space:]]*["'\'']?[~$]'
  [[ -n $own_job && -e $state/lsf_launch.sh ]] || lsf_unsupported "its job could not be held to the site's limits"
  [[ ! -e $state/forced.lsf ]] || mapfile -t forced <"$state/forced.lsf"
  while [[ ${1-} == -* ]]; do
    case $1 in
    -B | -N | -Ne) ;;
    -u | -Jd | -notify) shift ;;
    -[HKrx] | -rn | -ar | -hl | -ti | -ul | -[nWM][0-9]*) options+=("$1") ;;
    -[abcCDeFgGiJLmMnopPqQRsStTUvwW] | -[oe]o | -We | -app | -env | -gpu | -nnodes | -sla | -sp | -alloc_flags)
      options+=("$1" "${2-}") && shift
      ;;
    *) lsf_unsupported "$1 is not followed in a job" ;;
    esac
    shift
  done
  folder=$(mktemp -d "$state/calls/XXXXXXXX") || refuse "cannot write in the workspace"
  if (($#)); then
    ! grep -qs '^#BSUB' -- "$1" || lsf_unsupported "it is not known here whether LSF reads the directives of $1"
    printf %s "$1"
    for word in "${@:2}"; do
      if [[ -z $word || $word == *[[:space:]]* ]]; then printf " '%s'" "${word//\'/\'\\\'\'}"; else printf ' %s' "$word"; fi
    done
    echo
  else
    cat
  fi | LC_ALL=C sed -E ":again; s/$mail/\1\5/; t again" >"$folder/program"
  ((PIPESTATUS[0] == 0)) || exit 255
  copy_script "$folder/program" "$folder" '^$.' && mv -- "$folder/script/program" "$folder/program" || exit
  asked=$(grep '^#BSUB.*[[:blank:]]-' "$folder/original")
  word=" $asked ${options[*]} "
  [[ ! $word =~ $risky && ! $word =~ $homely ]] || lsf_unsupported "it might write in the account's real home"
  [[ $word =~ [[:space:]]-o ]] || options+=(-o /dev/null)
  printf 'submitted_from=%q\n' "$PWD" >"$folder/settings"
  printf '#!/bin/sh\n%s\nexec /bin/bash %q %q\n' "$asked" "$state/lsf_launch.sh" "$folder" >"$folder/script/job"
  word=$(real bsub "${options[@]}" "${forced[@]}" -Jd "${GUIDECHECK_TAG-}+$watched" <"$folder/script/job")
  status=$?
  [[ -z $word ]] || printf '%s\n' "$word"
  [[ ! $word =~ Job\ \<([0-9]+)\>\ is\ submitted ]] || echo "${BASH_REMATCH[1]}" >>"$state/jobs"
  exit "$status"
}

# Refuses a command unless it names jobs by their ids alone, and only the page's. 0 is never one of those.
lsf_own_only() {
  find_ids '-[sC]' "$@"
  [[ ${#ids[@]} != 0 && ! " $* " =~ \ -[^sCrb] && " $* " != *' -s'[lt]a* ]] || refuse_others
}

bkill_alone() {
  lsf_own_only "$@"
  [[ " $* " == *' -s'* ]] || note_cancelled "${ids[@]}"
  real bkill "$@"
}

bstop_alone() { lsf_own_only "$@" && real "$name" "$@"; }

bresume_alone() { bstop_alone "$@"; }
