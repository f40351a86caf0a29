# Every node has the cores and the memory that the scheduler says it has.
- name: Every node has its cores and memory
  node_size:
    tolerance: "{{ memory_tolerance | default(3) }}"
    partition: "{{ partition | default(none) }}"
    time: "{{ job_time | default('2m') }}"
    args: "{{ job_args | default('') }}"
    before: "{{ before | default('') }}"
  # A scheduler may be told of fewer than a node has, and would then not miss some.
  metrics:
    - {name: cpus, peers: 0.1%}
    - {name: memory_mb, peers: 2%}
