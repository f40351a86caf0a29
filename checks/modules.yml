# yaml-language-server: $schema=../schemas/checks.json
# The modules that each site's guide relies on. The guide of SISSA uses none.
- name: Turing
  sites: [turing]
  tasks:
    - name: Python loads and starts
      module:
        load: python/3.11.10
        then: python3 -c 'import ssl, sys; assert sys.prefix != "/usr", "this is the system Python"'
    - name: CUDA loads
      module: cuda/12.4.0/3mdaov5

- name: Noctua 2
  sites: [noctua2]
  tasks:
    - name: Python loads and starts
      module:
        load: [lang, Python/3.10.4-GCCcore-11.3.0]
        then: python3 -c 'import ssl, sys; assert sys.prefix != "/usr", "this is the system Python"'

- name: UGent
  sites: [ugent]
  tasks:
    - name: "Python loads and starts on {{ item }}"
      shell: |
        module swap cluster/{{ item }} &&
        module load Python/3.10.8-GCCcore-12.2.0 &&
        python3 -c 'import ssl, sys; assert sys.prefix != "/usr", "this is the system Python"'
      loop: [joltik, accelgor]

- name: Sulis
  sites: [sulis]
  vars:
    gpu_toolchain: GCC/10.2.0 CUDA/11.1.1 OpenMPI/4.0.5
  tasks:
    # Only loaded here: the GPU build does not work on a login node.
    - name: "{{ item }} loads"
      module: {load: ["{{ gpu_toolchain }}", "{{ item }}"]}
      loop: [PyTorch/1.9.0, torchvision/0.10.0-PyTorch-1.9.0, torchtext/0.10.0-PyTorch-1.9.0]
