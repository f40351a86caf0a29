# Every node's network links are up, and as fast as those of like nodes.
- name: Every node has its links
  job:
    script: |
      shopt -s nullglob
      class={{ sysfs | default('/sys') | quote }}/class bad=0
      fault() { echo "$*" >&2; bad=1; }
      text() { cat "$1" 2>/dev/null || true; }
      # Each link that is up, with its rate in Gb/s. It is 0 if the driver does not say.
      declare -A rates=()

      for link in "$class"/net/*; do
        [[ $(text "$link/operstate") == up ]] || continue
        rates[${link##*/}]=$(text "$link/speed" | awk '{ rate = $1 } END { print (rate > 0 ? rate / 1000 : 0) }')
        # Bonds and VLANs have no device. InfiniBand, type 32, is counted by its ports.
        if [[ -e $link/device && $(text "$link/type") != 32 ]]; then counted+=("${rates[${link##*/}]}"); fi
      done
      for port in "$class"/infiniband/*/ports/*; do
        name=${port%/ports/*} state=$(text "$port/state")
        name=${name##*/}:${port##*/}
        case $state in
          *': ACTIVE')
            rates[$name]=$(text "$port/rate" | awk '{ rate = $1 } END { print rate + 0 }')
            if [[ $(text "$port/link_layer") != Ethernet ]]; then counted+=("${rates[$name]}") has_active=1; fi ;;
          # A port without a cable is down, so only `links` can say that it should be up.
          *': DOWN') if [[ $(text "$port/link_layer") != Ethernet ]]; then has_down=1; fi ;;
          *) fault "The port $name is neither active nor down: $state" ;;
        esac
      done

      for name in "${!rates[@]}"; do echo "$name: ${rates[$name]} Gb/s"; done
      {% for name, least in (links | default({})).items() %}
      name={{ name | quote }}
      if [[ -z ${rates[$name]-} ]]; then
        fault "$name is missing or down."
      elif awk -v rate="${rates[$name]}" 'BEGIN { exit !(rate < {{ least | float }}) }'; then
        fault "$name runs at ${rates[$name]} Gb/s, not {{ least | float }}."
      fi
      {% else %}
      [[ -z ${has_down-} || ${has_active-} ]] || fault "No InfiniBand port is active. If none should be, set the variable links."
      [[ ${counted[*]-} =~ [1-9] ]] || fault "No link is up at a known rate. Name those that must be up in the variable links."
      {% endfor %}
      printf '%s\n' "${counted[@]-}" | awk '{ sum += $1 } END { print "In all: " sum + 0 " Gb/s" }'
      exit "$bad"
    partition: "{{ partition | default(none) }}"
    nodes: each
    time: "{{ job_time | default('2m') }}"
    args: "{{ job_args | default('') }}"
    before: "{{ before | default('') }}"
  metrics:
    - {name: links_gbit_s, regex: 'In all: (\S+) Gb/s', peers: 0.1%}
