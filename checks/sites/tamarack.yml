title: Tamarack (invented)
connect: rehearsal
scheduler: slurm
confine: true
run: ["tamarack/*.md"]

rehearsal:
  partitions:
    short: {}
    gpu: {nodes: 2, gpus: {a100: 1}}
  # The shipped pages need no MPI. With this key, torchrun too listens on loopback only.
  openmpi: true
  modules:
    apptainer/1: {apptainer: true}
    python/3.11: {python: true}
    pytorch/2.13: {loads: python/3.11, packages: [numpy, torch==2.13.0]}
  images: [/apps/images/python.sif]
