# yaml-language-server: $schema=../schemas/checks.json
# The partitions that each site's guide names, and one short job through each.
- name: Turing
  sites: [turing]
  tasks:
    - name: The partition is up
      partition: {name: short, state: up, min_nodes: 1, gres: gpu}
    - name: A job loads the modules
      job:
        partition: short
        time: 2m
        script: |
          module load python/3.11.10 cuda/12.4.0/3mdaov5
          python3 --version

- name: Noctua 2
  sites: [noctua2]
  tasks:
    - name: The partition is up
      partition: {name: gpu, state: up, min_nodes: 1, gres: "gpu:a100"}
    - name: A job can write in scratch
      job:
        partition: gpu
        time: 2m
        args: --gres=gpu:a100:1
        script: test -w /scratch/{{ project | quote }}/{{ user | quote }}

- name: SISSA
  sites: [sissa]
  tasks:
    - name: The partition is up
      partition: {name: gpu2, state: up, min_nodes: 1, max_time: 12h, gres: gpu}
    - name: A job can write in scratch
      job: {partition: gpu2, time: 2m, script: "test -w /scratch/{{ user | quote }}"}

- name: Sulis
  sites: [sulis]
  tasks:
    - name: The partition is up
      partition: {name: gpu, state: up, min_nodes: 1, gres: "gpu:ampere_a100"}
    # It is also the test of a job, and needs no GPU to pass.
    - name: PyTorch computes correctly on the CPU
      torch:
        device: cpu
        setup: module purge; module load GCC/10.2.0 OpenMPI/4.0.5 PyTorch/1.9.0
        partition: gpu
        time: 5m
        args: --account={{ budget }} --gres=gpu:ampere_a100:1

- name: UGent
  sites: [ugent]
  tasks:
    # A module picks the cluster before qsub, so this is `shell`. The job is waited for, and must pass.
    - name: "A job loads Python on {{ item }}"
      shell: |
        cat > job.pbs <<'END'
        #!/bin/bash
        #PBS -l walltime=00:02:00
        #PBS -l nodes=1:ppn=1:gpus=1
        module load Python/3.10.8-GCCcore-12.2.0
        python3 --version
        END
        module swap cluster/{{ item }} && qsub job.pbs
      loop: [joltik, accelgor]
