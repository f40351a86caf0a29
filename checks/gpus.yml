# yaml-language-server: $schema=../schemas/checks.json
# Every GPU of every node must compute correctly. These submit a job a node: `-m "not gpu"` leaves them out.
#
# Only Sulis provides PyTorch. Elsewhere the account needs its own: follow the site's page once by hand, or set
# `torch_setup` under the site's `vars` in checks/local.yml. ~NAME is the account's real home; a bare ~ is the workspace.
- name: Turing
  sites: [turing]
  tags: [gpu]
  vars:
    torch_setup: module load python/3.11.10 cuda/12.4.0/3mdaov5; source ~{{ user }}/pytorch-demo/venv/bin/activate
  tasks:
    # Not a sweep: the guide does not say that every node of `short` has a GPU.
    - name: A GPU computes correctly
      torch: {setup: "{{ torch_setup }}", partition: short, gpus: 1, time: 5m}

- name: Noctua 2
  sites: [noctua2]
  tags: [gpu]
  vars:
    torch_setup: |
      module load lang
      module load Python/3.10.4-GCCcore-11.3.0
      export PYTHONUSERBASE=/scratch/{{ project | quote }}/{{ user | quote }}/.local
  tasks:
    - name: Every GPU computes correctly
      torch: {setup: "{{ torch_setup }}", partition: gpu, gpus: all, nodes: each, time: 5m}

- name: SISSA
  sites: [sissa]
  tags: [gpu]
  vars:
    torch_setup: source ~{{ user }}/miniconda3/bin/activate cudatest
  tasks:
    - name: Every GPU computes correctly
      torch: {setup: "{{ torch_setup }}", partition: gpu2, gpus: all, nodes: each, time: 5m, args: --mem=4000M}

- name: Sulis
  sites: [sulis]
  tags: [gpu]
  vars:
    torch_setup: module purge; module load GCC/10.2.0 CUDA/11.1.1 OpenMPI/4.0.5 PyTorch/1.9.0
  tasks:
    - name: Every GPU computes correctly
      torch:
        setup: "{{ torch_setup }}"
        partition: gpu
        gpus: all
        nodes: each
        time: 5m
        args: --account={{ budget }}

- name: UGent
  sites: [ugent]
  tags: [gpu]
  vars:
    torch_setup: module load Python/3.10.8-GCCcore-12.2.0; export PYTHONPATH=~{{ user }}/scratch/python-packages
  tasks:
    - name: A cluster is selected at login
      shell: module -t list 2>&1 | grep '^cluster/'
      register: cluster
    # The job goes to that cluster. Choose one with `setup: module swap cluster/joltik` in checks/local.yml.
    - name: A GPU computes correctly
      torch: {setup: "{{ torch_setup }}", gpus: 1, time: 5m}
      when: cluster.stdout is search('joltik|accelgor')
