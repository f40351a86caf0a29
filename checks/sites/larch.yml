title: Larch (invented)
connect: rehearsal
hosts: [larch.example.org]
scheduler: slurm
confine: true
run: ["larch/*.md"]
infer: true
submit: {account: course}

rehearsal:
  partitions:
    short: {}
  modules:
    python/3.11: {python: true}
