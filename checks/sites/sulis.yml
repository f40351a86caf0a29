title: Sulis
# For the real cluster, put `connect: ssh://USER@HOST` and `vars: {budget: ...}` under `sulis:` in checks/local.yml.
connect: rehearsal
scheduler: slurm
confine: true
run: ["sulis/*.md"]
vars: {budget: demo}
replace:
  "<BUDGET>": "{{ budget }}"

# The names are Sulis's, except the Python module's. The sizes and limits are the rehearsal's own, and say nothing about Sulis.
rehearsal:
  partitions:
    gpu: {gpus: {ampere_a100: 1}}
  # Real accounting: a job that names any other budget is refused.
  accounts:
    demo: {GrpTRESMins: cpu=600000}
  qos:
    normal: {MaxWall: 2d}
  modules:
    GCC/10.2.0: {}
    CUDA/11.1.1: {requires: GCC/10.2.0}
    OpenMPI/4.0.5:
      requires: [[GCC/10.2.0, CUDA/11.1.1], [GCC/10.2.0]]
    Python/3.8.6: {requires: GCC/10.2.0, python: true}
    PyTorch/1.9.0:
      requires: &toolchains
        - [GCC/10.2.0, CUDA/11.1.1, OpenMPI/4.0.5]
        - [GCC/10.2.0, OpenMPI/4.0.5]
      loads: Python/3.8.6
      packages: [numpy, torch==2.13.0]
    torchvision/0.10.0-PyTorch-1.9.0: {requires: *toolchains}
    torchtext/0.10.0-PyTorch-1.9.0: {requires: *toolchains}
  replace:
    "circle.py cuda": "circle.py cpu"
