title: Turing (WPI)
# For the real cluster, put `connect: ssh://USER@turing.wpi.edu` under `turing:` in checks/local.yml.
connect: rehearsal
hosts: [turing.wpi.edu]
scheduler: slurm
confine: true
run: ["turing/*.md"]
replace:
  "<USER>": "{{ user }}"

# The names are Turing's. The sizes are the rehearsal's own, and say nothing about Turing.
rehearsal:
  partitions:
    short: {gpus: {generic: 1}}
  modules:
    python/3.11.10: {python: true}
    cuda/12.4.0/3mdaov5: {}
  pip:
    constraints: [torch==2.13.0]
