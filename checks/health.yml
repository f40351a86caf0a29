# yaml-language-server: $schema=../schemas/checks.json
# Checks from the starter library. The invented sites sweep their nodes. The real ones have a guest's account, and
# submit one job here.
- name: Larch and Rowan
  sites: [larch, rowan]
  tasks:
    - include_tasks: guidecheck.mounts
      vars: {max_used: 99}
    - include_tasks: guidecheck.versions
    - include_tasks: guidecheck.modules

- name: Tamarack
  sites: [tamarack]
  vars: {partition: gpu, torch_setup: module load pytorch/2.13}
  tasks:
    - include_tasks: guidecheck.modules
    - include_tasks: guidecheck.compile
    - include_tasks: guidecheck.mpi
    - include_tasks: guidecheck.gpus
    # A rehearsal has no GPU, so this one sums on the CPU.
    - include_tasks: guidecheck.all_reduce
      vars: {device: cpu}

# A rehearsal's disk is shared with whatever else your machine does, so `drift` is wide.
- name: Turing
  sites: [turing]
  tasks:
    - include_tasks: guidecheck.disk
      vars: {partition: short, file_mb: 16, drift: 95%}

- name: SISSA
  sites: [sissa]
  tasks:
    - include_tasks: guidecheck.disk
      vars: {partition: gpu2, folder: "/scratch/{{ user }}", file_mb: 16, drift: 95%}

- name: Noctua 2
  sites: [noctua2]
  tasks:
    - include_tasks: guidecheck.modules
      vars: {only_modules: ["Python/3.10.*"]}

- name: Sulis
  sites: [sulis]
  tasks:
    - include_tasks: guidecheck.modules
      vars: {only_modules: [GCC, OpenMPI]}

- name: UGent
  sites: [ugent]
  tasks:
    - include_tasks: guidecheck.modules
      vars: {only_modules: [cluster/joltik, cluster/accelgor]}
