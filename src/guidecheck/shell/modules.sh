# shellcheck shell=bash
# Judges `module` commands, in a page's shell and in its scripts. It must work under `set -eu`, and on bash 4.2.

# Called when PATH may have changed. The runner overrides it.
__gc_refresh() { :; }

# Run `module ...` or `ml ...`, and judge a load by what is loaded afterwards: old versions return 0 on failure.
__gc_module() {
  local __gc_had=${LOADEDMODULES-} __gc_code=0 __gc_name __gc_names=() __gc_missing='' __gc_now
  if [[ $- == *i* && $(type -t "$1") == alias ]]; then eval "$1" '"${@:2}"'; else "$@"; fi || __gc_code=$?
  # Environment Modules' purge ends with 1 when a sticky module stays, which is no failure. Any other gets another status.
  [[ $__gc_code != 1 || " $* " != *" purge "* ]] || __gc_only_sticky || __gc_code=2
  __gc_refresh
  __gc_wanted "$@"
  for __gc_name in ${__gc_names[@]+"${__gc_names[@]}"}; do
    __gc_loaded "${__gc_name%/default}" "$__gc_had" || __gc_missing+=" $__gc_name"
  done
  [[ -n $__gc_missing ]] || return "$__gc_code"
  # runner/module_advice.py reads this line.
  __gc_now=${LOADEDMODULES:-nothing}
  echo "guidecheck: not loaded:$__gc_missing (loaded: ${__gc_now//:/ })" >&2
  return "$((__gc_code ? __gc_code : 1))"
}

# Succeed if modules are loaded, and each is sticky or is needed by one that stays.
__gc_only_sticky() {
  local name names
  IFS=: read -ra names <<<"${LOADEDMODULES-}"
  [[ ${__MODULES_LMTAG-} == *sticky* ]] || return 1
  for name in ${names[@]+"${names[@]}"}; do
    [[ :$__MODULES_LMTAG =~ :"$name"\&[^:]*sticky || ${__MODULES_LMPREREQ-} == *[\&\|]"${name%%/*}"* ]] || return 1
  done
}

# Set __gc_names to the modules that a command must leave loaded. syntax/modules.py has the same rules.
__gc_wanted() {
  local command=$1 words=() others
  others='^(unload|rm|remove|del|delete|try([-_]?(load|add))?|(load|add)[-_]any|purge|reset|restore'
  others+='|[rs]|clear|av|avail|available|list|spider|save(list|rm|show)?|show|display|help|whatis|keyword|key|search'
  others+='|apropos|use|unuse|update|refresh|reload|overview|ov|describe|mcc|disable|is-.+|isloaded|isAvail|info-loaded'
  others+='|category|tablelist|[gs]etdefault|listdefault|[gls]d|sl|aliases|stash(pop|rm|show|clear|list)?|paths?|source'
  others+='|config|state|test|edit|lint|(append|prepend|remove)-path|sh-to-mod|mod-to-sh|cache(build|clear)'
  others+='|init(add|prepend|rm|switch|list|clear))$'
  while shift && (($#)); do
    case $1 in
    -[hHV?] | --help | --version | --show | --config | --check_syntax | --checkSyntax) return 0 ;;
    -[wo] | --width | --style | --spider[_-]timeout | --tag | --output) shift ;;
    -s) [[ -z ${LMOD_CMD-} ]] || shift ;; # Lmod's -s takes a style; Environment Modules' takes no value
    @*) ((${#words[@]} == 0)) || words[${#words[@]} - 1]+=$1 ;;
    '' | [-+~]* | *=*) ;;
    *) words+=("${1%/}") ;;
    esac
  done
  ((${#words[@]})) || return 0
  case $command:${words[0]} in
  *:load | *:add | module:lo | module:loa | module:ad) ((${#words[@]} < 2)) || __gc_names=("${words[@]:1}") ;;
  *:sw | *:swap | *:switch | module:sw[ai] | module:swit | module:switc)
    ((${#words[@]} < 2)) || __gc_names=("${words[${#words[@]} - 1]}")
    ;;
  ml:*) [[ ${words[0]} =~ $others ]] || __gc_names=("${words[@]}") ;;
  esac
}

# Succeed if the module $1 is loaded. $2 lists what was loaded before the command.
__gc_loaded() {
  local entry entries shown
  [[ :${LOADEDMODULES-}: != *":$1"[:/]* ]] || return 0
  # $1 may give only the start of a version.
  [[ $1 != */* || :${LOADEDMODULES-} != *":$1"[.-]* || :$2 == *":$1"[.-]* ]] || return 0
  # An alias loads under another name. `show` names its file; Lmod's `is-loaded` does not know aliases, and no
  # status can be trusted here.
  [[ -n ${_LMFILES_-} ]] || return 1
  shown=$(MODULES_COLOR=never && export MODULES_COLOR && eval 'module show "$1"' 2>&1 </dev/null) || :
  IFS=: read -ra entries <<<"$_LMFILES_"
  for entry in "${entries[@]}"; do
    # A conflict's message may name a file too, but not on a line of its own.
    [[ $'\n'$shown$'\n' != *[[:space:]]"$entry:"$'\n'* ]] || return 0
  done
  return 1
}
