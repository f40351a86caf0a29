# No node runs a user's process outside a job.
- name: No node has stray processes
  job:
    script: |
      # With hidepid, /proc shows only one's own processes.
      [[ -r /proc/1/stat ]] || { echo "Other users' processes are hidden, so strays cannot be seen." >&2; exit 1; }
      listing=$(ps -A -ww -o pid= -o ppid= -o uid= -o etimes= -o stat= -o user:64= -o cgroup:500= -o comm=)
      export USERS={{ [allowed_users | default([])] | flatten | join(',') | quote }}
      export COMMANDS={{ [allowed_commands | default([]), 'systemd', '(sd-pam)'] | flatten | join(',') | quote }}
      awk -v own=$$ -v first={{ first_uid | default(1000) | int }} -v young={{ min_age | default(60) | int }} '
        function listed(word, list) { return index("," list ",", "," word ",") }
        {
          name = $8
          for (i = 9; i <= NF; i++) name = name " " $i
          parent[$1] = $2
          if ($1 == own || name ~ /^(slurmstepd|pbs_mom|sge_shepherd|shepherd|res|sbatchd)$/) leads[$1] = 1
          if (name ~ /^(kthreadd|systemd|sshd|slurmd|pbs_mom|sge_execd|execd|sbatchd)$/) sees_node = 1
          if (match($7, /slurmstepd\.scope\/[^\/]+|\/(job[_.]|jobid\/|torque\/)[0-9]+/)) group[$1] = substr($7, RSTART, RLENGTH)
          if ($3 >= first && $3 != 65534 && $4 >= young && $5 !~ /^Z/ && !listed($6, ENVIRON["USERS"]) &&
              !listed(name, ENVIRON["COMMANDS"])) suspects[$1] = name " of " $6
        }
        function is_led(pid, steps) {
          while (pid in parent && !(pid in leads) && ++steps < NR) pid = parent[pid]
          return pid in leads
        }
        END {
          if (!(own in parent) || !sees_node) { print "The job sees only its own processes, so strays cannot be seen."; exit 1 }
          # A process is in a job if it descends from the scheduler, or shares a control group with one that does.
          for (pid in group) if (is_led(pid)) running[group[pid]] = 1
          for (pid in suspects)
            if (!is_led(pid) && !(pid in group && group[pid] in running) && ++strays <= 5)
              print "Outside any job: " suspects[pid] ", process " pid
          print strays + 0 " of " NR " processes are strays."
          exit strays > 0
        }' <<<"$listing" || exit 1
    partition: "{{ partition | default(none) }}"
    nodes: each
    time: "{{ job_time | default('2m') }}"
    args: "{{ job_args | default('') }}"
    before: "{{ before | default('') }}"
