# Every node's GPUs sum correctly with those of another node, and as fast as other pairs do.
- name: An all-reduce works between nodes
  tags: [gpu]
  torch:
    setup: "{{ torch_setup | default('') }}"
    device: "{{ device | default('cuda') }}"
    gpus: "{{ gpus | default('all' if device | default('cuda') == 'cuda' else 0) }}"
    launcher: "{{ launcher | default('') }}"
    partition: "{{ partition | default(none) }}"
    nodes: pairs
    time: "{{ job_time | default('10m') }}"
    args: "{{ job_args | default('') }}"
    before: "{{ before | default('') }}"
  metrics:
    - name: all_reduce_gb_s
      min: "{{ min_all_reduce_gb_s | default(0) }}"
      peers: "{{ peers | default('20%') }}"
