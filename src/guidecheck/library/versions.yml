# All nodes run the same kernel, and the same drivers. Each is held to whichever node takes the first job.
- name: A node tells its kernel and drivers
  vars: &look
    guidecheck_look: |
      own="kernel $(uname -r)"
      folder={{ sysfs | default('/sys') | quote }}/module
      {% for driver in [drivers | default(['nvidia', 'amdgpu', 'mlx5_core', 'lustre'])] | flatten %}
      [[ -d $folder ]] || { echo "There is no $folder, so the drivers cannot be seen." >&2; exit 1; }
      name={{ driver | quote }}
      if [[ -e $folder/$name/version ]]; then
        own+=", $name $(cat "$folder/$name/version")"
      elif [[ -d $folder/$name ]]; then
        own+=", the kernel's $name"
      {% if drivers is defined %}
      else
        own+=", no $name" absent=$name
      {% endif %}
      fi
      {% endfor %}
  job:
    script: |
      {{ guidecheck_look }}
      echo "Versions: $own"
    partition: "{{ partition | default(none) }}"
    time: "{{ job_time | default('2m') }}"
    args: "{{ job_args | default('') }}"
    before: "{{ before | default('') }}"
  register: guidecheck_first

- name: Every node has the same kernel and drivers
  vars: *look
  job:
    script: |
      refuse() { echo "$*" >&2; exit 1; }
      {{ guidecheck_look }}
      [[ -z ${absent-} ]] || refuse "The driver $absent is not loaded."
      {% if kernel is defined %}
      [[ $(uname -r) == {{ kernel | quote }} ]] || refuse "It has kernel $(uname -r), not "{{ kernel | quote }}.
      {% endif %}
      first={{ guidecheck_first.stdout | regex_findall('Versions: (.*)') | last | quote }}
      [[ $own == "$first" ]] || refuse "It has $own. Another node has $first."
      echo "$own"
    partition: "{{ partition | default(none) }}"
    nodes: each
    time: "{{ job_time | default('2m') }}"
    args: "{{ job_args | default('') }}"
    before: "{{ before | default('') }}"
