title: Noctua 2 (PC2)
# For the real cluster, put `connect: ssh://USER@HOST` and `vars: {project: ...}` under `noctua2:` in checks/local.yml.
connect: rehearsal
scheduler: slurm
confine: true
run: ["noctua2/*.md"]
vars: {project: demo}
isolate: ["/scratch/{{ project }}/{{ user }}"]
replace:
  "<PROJECT_NAME>": "{{ project }}"
  "<USER>": "{{ user }}"

# The names are Noctua 2's. The sizes are the rehearsal's own, and say nothing about Noctua 2.
rehearsal:
  partitions:
    gpu: {gpus: {a100: 1}}
  modules:
    lang: {}
    Python/3.10.4-GCCcore-11.3.0: {requires: lang, python: true}
  folders: [/scratch/demo/$USER]
  pip:
    constraints: [torch==2.13.0]
  replace:
    "multiply.py cuda": "multiply.py cpu"
