title: Rowan (invented)
connect: rehearsal
hosts: [rowan.example.org]
scheduler: grid_engine
confine: true
run: ["rowan/*.md"]
infer: true
submit: {account: course}

rehearsal:
  partitions:
    short.q: {nodes: 2, cpus: 8, max_time: 1h}
  modules:
    python/3.11: {python: true}
  grid_engine:
    parallel_environments: {smp: $pe_slots}
    resources: {mem: memory}
    projects: [course]
