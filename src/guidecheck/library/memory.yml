# Every node's memory gives right answers, and is as fast as that of like nodes.
- name: Memory is as fast as on the other nodes
  job:
    files: [triad.c]
    build: |
      {{ setup | default('') }}
      {{ cc | default('cc') }} {{ cflags | default('-O2') }} -pthread -o triad triad.c
    script: |
      {{ setup | default('') }}
      ./triad {{ memory_mb | default(768) | int }}
    partition: "{{ partition | default(none) }}"
    nodes: each
    time: "{{ job_time | default('5m') }}"
    args: "{{ job_args | default('') }}"
    before: "{{ before | default('') }}"
  metrics:
    - name: triad_gb_s
      regex: '^Triad: (\S+) GB/s'
      min: "{{ min_memory_gb_s | default(0) }}"
      peers: "{{ peers | default('20%') }}"
