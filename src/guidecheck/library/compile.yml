# A program that is compiled on the login node gives the right answer on every node.
- name: A compiled program runs on every node
  job:
    files: [integral.c]
    build: |
      {{ setup | default('') }}
      {{ cc | default('cc') }} {{ cflags | default('-O2') }} -o integral integral.c -lm
    script: |
      {{ setup | default('') }}
      ./integral
    partition: "{{ partition | default(none) }}"
    nodes: each
    time: "{{ job_time | default('2m') }}"
    args: "{{ job_args | default('') }}"
    before: "{{ before | default('') }}"
  metrics:
    - {name: pi, regex: '^Pi is (\S+)', reference: 3.14159265, tolerance: 0.000001}
