# Every GPU computes correctly, also under load, and copies as fast as those of like nodes.
- name: Every GPU works under load
  tags: [gpu]
  torch:
    setup: "{{ torch_setup | default('') }}"
    device: "{{ device | default('cuda') }}"
    gpus: "{{ gpus | default('all' if device | default('cuda') == 'cuda' else 0) }}"
    burn: "{{ burn | default('1m') }}"
    watch: "{{ watch | default(['ecc', 'throttling']) }}"
    bandwidth: true
    partition: "{{ partition | default(none) }}"
    nodes: each
    time: "{{ job_time | default('10m') }}"
    args: "{{ job_args | default('') }}"
    before: "{{ before | default('') }}"
  metrics:
    - {name: burn_gflops, peers: "{{ peers | default('20%') }}"}
    - {name: to_device_gb_s, peers: "{{ peers | default('20%') }}"}
    - {name: from_device_gb_s, peers: "{{ peers | default('20%') }}"}
