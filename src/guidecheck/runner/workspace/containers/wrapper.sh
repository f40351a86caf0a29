# shellcheck shell=bash disable=SC2154
# Runs Apptainer or Singularity as it would run for a reader whose home is the page's: wrapper.sh NAME ARGUMENTS...
# The first arguments may be --program PATH, for the real one. scripts.py sets $valued, the options that take a value.

state=${BASH_SOURCE[0]%/*} name=$1
home=${state%/*}/home
shift
[[ ${1-} != --program ]] || { name=$2 && shift 2; }
export -n state name home
PATH=${PATH//"$state/container":/}
real=$(PATH=${PATH//"$state/bin":/} type -P "$name") || { echo "$name: command not found" >&2 && exit 127; }

# What defaults.sh has set is worked out more exactly here.
for variable in {APPTAINER,SINGULARITY}_{HOME,MOUNT}; do
  [[ ${!variable-} != "$home" && ${!variable-} != *"\"dst=$state\"" ]] || unset "$variable"
done

# Leaves a word for runner/steps/containers.py.
note() { echo "$1" >>"$state/containers.log"; }

refuse() {
  note "$1"
  echo "guidecheck: $name was not run" >&2
  exit 255
}

# Sets `value` to that of the variable APPTAINER_$1 or SINGULARITY_$1, and succeeds if there is one.
setting() {
  local each
  for each in "${prefix}_$1" "SINGULARITY_$1"; do
    value=${!each-}
    [[ -z $value ]] || return 0
  done
  return 1
}

# Succeeds if the switch $1 is given, or its variable is set.
is_on() {
  [[ $switches == *" $1 "* ]] || { setting "${1^^}" && [[ $value == [1tT]* ]]; }
}

# Succeeds if the site's apptainer.conf says no to $1.
is_denied() { grep -qsiE "^\s*$1\s*=\s*no\b" -- "$config"; }

# Succeeds if the path $1 is in one of the page's own folders, or in one of the other arguments.
is_own() {
  local path folder folders=()
  path=$(readlink -m -- "$1")
  [[ ! -e $state/writable ]] || mapfile -t folders <"$state/writable"
  for folder in "$(readlink -m -- "${state%/*}")" "${folders[@]}" "${@:2}"; do
    [[ $path/ != "$folder"/* ]] || return 0
  done
  return 1
}

# Sets the variable $1 to the folder $2, unless it names one of the page's own, or one of the other arguments.
# A folder that a reader could not write stays too, so that the page fails as it would for them.
keep_inside() {
  if setting "$1"; then
    ! is_own "$value" "${@:3}" || return 0
    while [[ $1 == CACHEDIR && ! -e $value ]]; do value=$(dirname -- "$value"); done
    # Under confinement, nothing outside can be written.
    [[ -w $value || (-O $value && -e $state/confinement/launch) ]] || return 0
    note "$1"
  fi
  unset {APPTAINER,SINGULARITY}_"$1"
  export "${prefix}_$1=$2"
}

words=("$@") at=0 config=''
while [[ ${words[at]-} == -* ]]; do
  case ${words[at]} in
  -c | --config) at=$((at + 1)) config=${words[at]-} ;;
  --config=*) config=${words[at]#*=} ;;
  esac
  at=$((at + 1))
done
action=${words[at]-}
[[ $action != instance ]] || at=$((at + 1)) action="instance ${words[at]-}"
first=$((at + 1))

# Apptainer also answers to `singularity`, so only the program itself can tell which it is.
built=$("$real" buildcfg 2>/dev/null </dev/null)
prefix=SINGULARITY
[[ $built != *APPTAINER_CONF* ]] || prefix=APPTAINER
[[ -n $config ]] || ! setting CONFIG_FILE || config=$value
[[ -n $config || ! $built =~ _CONF_FILE=([^$'\n']*) ]] || config=${BASH_REMATCH[1]}

mkdir -p "$state/container/tmp"
keep_inside CACHEDIR "$home/.${prefix,,}"
keep_inside TMPDIR "$state/container/tmp" /tmp /var/tmp /dev/shm "$(readlink -m -- "${TMPDIR:-/tmp}")"
setting CONFIGDIR || export "${prefix}_CONFIGDIR=$home/.${prefix,,}"

case $action in
exec | run | shell | test | 'instance start' | 'instance run') ;;
'instance stop')
  # Older versions keep instances in the account's real home, whatever they are told.
  [[ $prefix == APPTAINER || ! " $* " =~ \ (-a|--all)\ |\* ]] || refuse instances
  exec "$real" "$@"
  ;;
*) exec "$real" "$@" ;;
esac

switches=' ' binds=() own_home=''
# Takes note of the option $1, which has the value $2.
take() {
  case $1 in
  H | home) own_home=$2 ;;
  B | bind) IFS=, read -ra more <<<"$2" && binds+=("${more[@]}") ;;
  c) switches+='contain ' ;;
  C) switches+='containall ' ;;
  f) switches+='fakeroot ' ;;
  w) switches+='writable ' ;;
  *) [[ $2 == [0fF]* ]] || switches+="${1//-/_} " ;;
  esac
}
for ((at = first; at < ${#words[@]}; at++)); do
  word=${words[at]}
  case $word in
  --) at=$((at + 1)) && break ;;
  --*=*) word=${word#--} && take "${word%%=*}" "${word#*=}" ;;
  --*) if [[ $valued == *" ${word#--} "* ]]; then take "${word#--}" "${words[++at]-}"; else take "${word#--}" ''; fi ;;
  -?*)
    while word=${word:1} && [[ -n $word && $valued != *" ${word:0:1} "* ]]; do take "${word:0:1}" ''; done
    value=${word:1}
    [[ -z $word ]] || take "${word:0:1}" "${value:-${words[++at]-}}"
    ;;
  *) break ;;
  esac
done
image=${words[at]-}
[[ -n $own_home ]] || ! setting HOME || own_home=$value
for variable in BIND BINDPATH; do ! setting "$variable" || take bind "$value"; done

! is_denied 'user bind control' || refuse binds
ours=(--bind "$state")
if [[ -z $own_home ]]; then
  from=$home to=$home
  ! is_on fakeroot || to=/root
  # For a home that does not exist, Apptainer makes the empty one that --contain asks for.
  if is_on contain || is_on containall || is_on compat; then from=$state/container/none; fi
  own_home=$from:$to
  ours+=(--home "$own_home")
  # Even then `~` must not be the account's real home, which a bind of /home would bring in.
  ! is_denied 'mount home' || ours+=(--no-home)
  note home
fi
# An image that is being changed gets no mount points from Apptainer.
if is_on writable && [[ -d $image ]]; then mkdir -p "$image$state" "$image$home" 2>/dev/null; fi

# These reach the container even under --cleanenv: the log of a job's failures, the places that the guard allows
# there, and what gpu/check.py needs to tell one rank from another.
bound='' launch=''
for each in "${binds[@]}" "$own_home"; do
  IFS=: read -r from to _ <<<"$each"
  ! is_own "$from" /tmp /var/tmp || bound+=${to:-$from}:
done
for variable in $(compgen -e); do
  [[ ! $variable =~ (RANK|RANKID|PROCID|_JOB_ID|_STEP_ID|_NAMESPACE|_NODENAME)$ ]] || launch+=" $variable=${!variable}"
done
export "${prefix}ENV_GUIDECHECK_BOUND=$bound/tmp" "${prefix}ENV_GUIDECHECK_LAUNCH=${launch//[^[:alnum:]_ =.@-]/}"
[[ -z ${GUIDECHECK_TRACE-} ]] || export "${prefix}ENV_GUIDECHECK_TRACE=$GUIDECHECK_TRACE"

# An Apptainer that has been moved looks for its own path once more, which fails if confinement's namespace has gone.
[[ ! -e $state/confinement/launch ]] || exec 200</proc/self/ns/mnt

set -- "$real" "${words[@]:0:first}" "${ours[@]}" "${words[@]:first}"
[[ $action == instance* ]] || exec "$@"
"$@" || exit
# An instance would outlive the page. runner/steps/containers.py runs the login node's file at the end.
setting CONFIGDIR
printf '%q ' env "${prefix}_CONFIGDIR=$value" "$real" instance stop "${words[at + 1]-}" >>"$state/instances.$HOSTNAME"
echo >>"$state/instances.$HOSTNAME"
