# File systems are mounted and have room, on the login node and on every node.
- name: The login node has its mounts and free space
  shell: &mounts |
    bad=0
    fault() { echo "$*" >&2; bad=1; }
    # A server that has gone makes a look at its file system hang. This also wakes an automounter.
    look() { timeout -k 2 {{ mount_timeout | default(30) | int }} stat -f -c '%S %b %f %a %c %d' -- "$1/."; }

    mounted() {
      local type options wanted
      look "$1" >/dev/null || { fault "$1 is missing, or does not answer."; return; }
      read -r type options <<<"$(findmnt -rn -o FSTYPE,OPTIONS --mountpoint "$1" | tail -n 1 || true)"
      [[ $type && $type != autofs ]] || { fault "Nothing is mounted on $1."; return; }
      [[ -z $2 || $type == "$2" ]] || fault "$1 is $type, not $2."
      for wanted in ${3//,/ }; do
        [[ ,$options, == *,"$wanted",* ]] || fault "$1 is mounted without $wanted."
      done
      echo "$1: $type"
    }

    has_room() {
      local said size blocks free available inodes free_inodes used most={{ max_used | default(95) | int }}
      said=$(look "$1") || { fault "$1 is missing, or does not answer."; return; }
      read -r size blocks free available inodes free_inodes <<<"$said"
      ((blocks - free + available > 0)) || { fault "$1 does not say how much room it has."; return; }
      used=$((100 * (blocks - free) / (blocks - free + available)))
      ((used <= most)) || fault "$1 is more than $most% full."
      ((available * size >= {{ (min_free_gb | default(0) | float * 1e9) | int }})) || fault "$1 has too little free space."
      # Some file systems have no fixed number of inodes, and count none.
      ((inodes <= 0 || 100 * (inodes - free_inodes) / inodes <= most)) || fault "$1 has used more than $most% of its inodes."
      echo "$1: $used% used, $((available * size / 1000000000)) GB free"
    }

    command -v findmnt >/dev/null || fault "There is no findmnt, so the mounts cannot be seen."
    {% for mount in [mounts | default([])] | flatten %}
    {% set path = mount if mount is string else mount.path %}
    {% set options = 'rw' if mount is string else mount.options | default('rw') %}
    mounted {{ path | quote }} {{ ('' if mount is string else mount.type | default('')) | quote }} {{ options | quote }}
    {% if 'ro' not in options.split(',') %}has_room {{ path | quote }}{% endif %}

    {% else %}
    if [[ -e /etc/fstab ]]; then
      [[ -r /etc/fstab ]] || fault "/etc/fstab cannot be read. List the mounts in the variable mounts."
      while read -r target type options; do
        [[ $target != /* || $type == swap || ,$options, == *,noauto,* ]] || mounted "$(printf %b "$target")" '' ''
      done < <(findmnt --fstab -rn -o TARGET,FSTYPE,OPTIONS || true)
    fi
    {% endfor %}
    {% for folder in [folders | default([workspace, '/tmp'])] | flatten %}
    has_room {{ folder | quote }}
    {% endfor %}
    {% if mounts | default([]) | length + folders | default([workspace]) | length == 0 %}
    fault "Both mounts and folders are empty."
    {% endif %}
    exit "$bad"

- name: Every node has its mounts and free space
  job:
    script: *mounts
    partition: "{{ partition | default(none) }}"
    nodes: each
    time: "{{ job_time | default('5m') }}"
    args: "{{ job_args | default('') }}"
    before: "{{ before | default('') }}"
