title: SISSA
# For the real cluster, put `connect: ssh://USER@frontend1.hpc.sissa.it` under `sissa:` in checks/local.yml.
connect: rehearsal
hosts: [frontend1.hpc.sissa.it]
scheduler: slurm
confine: true
isolate: ["/scratch/$USER"]
run: ["sissa/*.md"]
replace:
  "<USER>": "{{ user }}"

# The names and the time limit are SISSA's. The sizes are the rehearsal's own, and say nothing about SISSA.
rehearsal:
  partitions:
    gpu2: {max_time: 12h, gpus: {p100: 1}}
  folders: [/scratch/$USER]
  conda: true
  compute_internet: false
  replace:
    "wget -O miniconda.sh https://repo.anaconda.com/miniconda/Miniconda3-latest-Linux-x86_64.sh":
      cp /rehearsal/Miniconda3.sh miniconda.sh
    # Should the page's line change, it fails here and downloads nothing.
    "wget ": "false "
    # A rehearsal has no GPU.
    "conda-forge::pytorch-gpu cuda-version=12.6": conda-forge::pytorch-cpu
    'device="cuda"': device="cpu"
