# shellcheck shell=bash disable=SC1090,SC1091
# Starts an LSF job in the page's home, since LSF passes on every variable but HOME. launch.py and shim.sh call it:
#   launch.sh FOLDER ARGUMENT...   runs FOLDER/program with the arguments; or the arguments, if there is no such file

state=${BASH_SOURCE[0]%/*} folder=$1 is_interactive='' reads_profile='' submitted_from=''
shift
. "$folder/settings"
mkdir -p "$state/lsf" && : >"$folder/started" || exit

# LSF reckons a job's folder from the account's home, and falls back on that home or on /tmp.
if [[ -n $submitted_from && ($PWD/ == "${HOME-}"/* || $PWD == /tmp) ]]; then cd "$submitted_from" || exit; fi
export HOME=${state%/*}/home GUIDECHECK_LSF_TASK=$LSB_JOBID.${LSB_JOBINDEX:-0}

if [[ -e $folder/program ]]; then
  chmod +x "$folder/program" || exit
  set -- "$folder/program" "$@"
  # LSF gives a script with no #! line to the Bourne shell.
  [[ $(head -c 2 "$1") == '#!' ]] || set -- /bin/sh "$@"
fi

run() {
  # With -L, the login has read the account's profile, where a reader's job would read what the page wrote.
  for __gc_file in ${reads_profile:+.bash_profile .profile}; do
    [[ ! -r $HOME/$__gc_file ]] || { . "$HOME/$__gc_file"; break; }
  done
  # Under -env or -L, the job has not inherited the shims.
  [[ :$PATH: == *":$__gc_state/bin:"* ]] || PATH=$__gc_state/bin:$PATH
  export PATH GUIDECHECK_TAG=$__gc_tag
  exec "$@"
}
__gc_state=$state __gc_tag=$(<"$folder/tag")
[[ -z $is_interactive ]] || run "$@"

# A check wants its job's streams without LSF's report.
[[ -z ${GUIDECHECK_STDOUT-} ]] || exec >"$GUIDECHECK_STDOUT" 2>"$GUIDECHECK_STDERR"
unset GUIDECHECK_STDOUT GUIDECHECK_STDERR

# The file that -o names also holds that report, and earlier jobs' output, so what this job prints is copied.
# LSF signals all of a job's processes, and only the page's are to heed that.
signals=(INT TERM USR1 USR2) kept=$state/lsf/$GUIDECHECK_LSF_TASK
trap : "${signals[@]}"
: >"$kept.err" && : >"$kept.out" || exit
exec 3> >(trap '' "${signals[@]}" && exec tee "$kept.out")
copiers=("$!")
if [[ /dev/stdout -ef /dev/stderr ]]; then
  exec 4>&3
else
  exec 4> >(trap '' "${signals[@]}" && exec tee "$kept.err" >&2 3>&-)
  copiers+=("$!")
fi
(run "$@") >&3 2>&4 3>&- 4>&-
status=$?
exec 3>&- 4>&-

# What the job has left in the background may keep the copiers from ending.
for copier in "${copiers[@]}"; do
  for ((tries = 0; tries < 100; tries++)); do
    kill -0 "$copier" 2>/dev/null || break
    sleep 0.03
  done
done
exit "$status"
