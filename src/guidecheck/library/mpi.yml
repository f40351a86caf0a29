# Every node exchanges MPI messages with another, intact, and as fast as other pairs do.
- name: MPI works between nodes
  job:
    files: [pingpong.c]
    build: |
      {{ setup | default('') }}
      {{ mpicc | default('mpicc') }} {{ cflags | default('-O2') }} -o pingpong pingpong.c
    script: |
      {{ setup | default('') }}
      # What the program says comes after the launcher's own complaints, where it will be shown.
      said=$({{ mpirun | default('mpirun') }} ./pingpong) || { echo "$said" >&2; exit 1; }
      echo "$said"
    partition: "{{ partition | default(none) }}"
    nodes: pairs
    time: "{{ job_time | default('5m') }}"
    args: "{{ job_args | default('') }}"
    before: "{{ before | default('') }}"
  metrics:
    - name: mpi_gb_s
      regex: '^Bandwidth: (\S+) GB/s'
      min: "{{ min_mpi_gb_s | default(0) }}"
      peers: "{{ peers | default('20%') }}"
    - {name: mpi_us, regex: '^Latency: (\S+) us', better: lower}
