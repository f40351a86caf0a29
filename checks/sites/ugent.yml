title: HPC-UGent (VSC)
# For the real cluster, put `connect: ssh://ACCOUNT@login.hpc.ugent.be` under `ugent:` in checks/local.yml.
connect: rehearsal
hosts: [login.hpc.ugent.be]
scheduler: pbs
confine: true
# The page installs PyTorch below its home, which is in the workspace. The real home's quota is too small for that.
workspace: ~/scratch/guidecheck
run: ["ugent/*.md"]
replace:
  "<ACCOUNT>": "{{ user }}"

# The names joltik, accelgor and Python's are UGent's. The rest is the rehearsal's own, and says nothing about UGent.
rehearsal:
  clusters:
    joltik: {partitions: {joltik: {gpus: {generic: 1}}}}
    accelgor: {partitions: {accelgor: {gpus: {generic: 1}}}}
  modules:
    cluster/standin: {}
    cluster/joltik: {cluster: joltik}
    cluster/accelgor: {cluster: accelgor}
    Python/3.10.8-GCCcore-12.2.0: {python: true}
  default_modules: [cluster/standin]
  pip:
    constraints: [torch==2.13.0]
  # The page's job uses neither, and they could bring a CUDA build with them.
  replace:
    "torch torchvision torchaudio": torch
