from support.checks import as_named


def test_modules_and_partitions(guide):
    found = as_named(
        guide,
        """
        - {name: passed then, module: {load: wavelib/5.1, then: echo $WAVELIB}}
        - {name: passed unloaded again, shell: test -z "$WAVELIB"}
        - {name: passed in order, module: {load: [mpi-red/4, latticer/2]}}
        - {name: failed out of order, module: {load: [latticer/2, mpi-red/4]}}
        - {name: failed missing, module: {load: wavelib/9, then: "true"}}
        - {name: failed then fails, module: {load: wavelib, then: "false"}}
        - {name: failed an option, module: --help}
        - {name: failed an unload, module: -wavelib}
        - {name: failed in a shell, shell: module load wavelib/9}
        - name: passed all keys
          partition: {name: gpu, state: UP, min_nodes: 1, max_time: "12:00:00", gres: [gpu, "gpu:a100:4"]}
          register: p
        - {name: passed registered, assert: {that: [p.state == 'up', p.min_nodes == 1, p.max_time == 43200]}}
        - {name: passed unlimited, partition: {name: stopped, state: down, max_time: unlimited}}
        - {name: failed stopped, partition: {name: stopped, state: up}}
        - {name: passed only exists, partition: short}
        - {name: failed few, partition: {name: short, min_nodes: 3}}
        - {name: failed limit, partition: {name: short, max_time: 2h}}
        - {name: failed gres, partition: {name: gpu, gres: "gpu:h100"}}
        - {name: failed absent, partition: shot, failed_when: false}
        - {name: failed late key, partition: {name: short, min_nodes: "{{ user }}"}}
        """,
    )
    assert found["then"].output == "5.1"
    assert "wavelib/9" in found["missing"].message
    assert "short" in found["absent"].message


def test_resources_look_at_the_site_past_its_aliases(guide):
    guide.site(setup="shopt -s expand_aliases; alias stat='echo 1' test=true; id() { echo nobody; }; export D=/scratch")
    found = as_named(
        guide,
        """
        - {name: passed make, shell: "echo hello >f; chmod 640 f"}
        - {name: passed file, file: {path: f, mode: 0640, size: 6, contains: hel, user: "{{ user }}"}, register: f}
        - {name: passed other attributes, assert: {that: [f.is_file, not f.is_directory, f.size == 6]}}
        - {name: failed mode, file: {path: f, mode: 644}}
        - {name: failed contains, file: {path: f, contains: bye}}
        - {name: failed missing, file: {path: absent}}
        - {name: failed unreadable, file: {path: absent, mode: 644}}
        - {name: passed absent, file: {path: absent, exists: no}}
        - {name: passed variables, file: {path: "${D}/$USER", is_directory: true}}
        - {name: failed tilde, file: {path: ~/f, exists: false}}
        - {name: failed unset, file: {path: $UNSET/f, exists: false}}
        - {name: passed mount, mount_point: {path: /proc, filesystem: proc}}
        - {name: failed no mount, mount_point: {path: /absent, filesystem: lustre}}
        - {name: passed user, user: "{{ user }}"}
        - {name: failed no user, user: {name: absent, uid: 1}}
        - {name: passed group, group: {name: root, gid: 0}}
        - {name: failed no package, package: absent}
        - {name: passed sysctl, sysctl: {name: kernel.ostype, value: Linux}}
        - {name: failed no sysctl, sysctl: kernel.absent}
        - {name: passed system, system_info: {type: linux}}
        """,
    )
    assert "mode is 0640" in found["mode"].message


def test_jobs(guide):
    found = as_named(
        guide,
        """
        - name: passed keys
          job: {script: 'echo $SLURM_JOB_PARTITION $A; echo e >&2', partition: gpu, gpus: all, time: 2, args: -J x}
          environment: {A: b}
          register: j
        - name: passed registered
          assert: {that: [j.stdout == 'gpu b', j.stderr == 'e', j.state == 'COMPLETED', j.id == job_id, j.rc == 0]}
        - {name: failed midway, job: "false\\necho on"}
        - {name: failed refused, job: {script: "true", partition: absent}, failed_when: false}
        - {name: unchecked too large, job: {script: "true", partition: short, nodes: 2, gpus: 0, args: --array=1-99}}
        - {name: failed sbatch, shell: "sbatch --wrap 'exit 3'"}
        - {name: passed srun, shell: srun printenv SLURM_JOB_ID}
        - {name: failed piped srun, shell: srun false | cat}
        - {name: passed expected, shell: "srun sh -c 'exit 3'", register: s, failed_when: s.rc != 3}
        - {name: failed hidden refusal, shell: "id=$(sbatch -p absent --wrap true); echo $id"}
        - {name: passed expected refusal, shell: sbatch -p absent --wrap true, register: s, failed_when: s.rc == 0}
        """,
    )
    assert found["midway"].jobs[0].state == "COMPLETED"
    assert found["sbatch"].jobs[0].state == "FAILED"
    assert found["srun"].output == found["srun"].jobs[0].id


def test_without_a_scheduler_nothing_of_one_passes(local_guide):
    local_guide.site(scheduler="none")
    as_named(local_guide, "- {name: error job, job: 'true'}\n- {name: error partition, partition: short}")


def test_what_is_down_or_missing_is_said_plainly(guide):
    found = as_named(
        guide,
        """
        - {name: failed down, partition: stopped}
        - {name: error no queue, job: {script: "true", partition: stopped}}
        - {name: failed unexcused, module: {load: nosuch, then: echo hi}, register: m, failed_when: "'X' in m.stdout"}
        - {name: passed real home, file: {path: "~{{ user }}", is_directory: true}}
        - {name: failed mount, mount_point: {path: /gpfs, filesystem: gpfs}}
        - {name: failed group, group: {name: nosuch, gid: 4}}
        - {name: failed line, job: {script: "false"}}
        """,
    )
    assert found["mount"].message == "mount_point /gpfs is not mounted."
    assert found["group"].message == "group nosuch does not exist."
    assert "line 1 of its script" in found["line"].message


def test_a_job_that_a_command_submits_past_the_shims_is_judged(guide):
    as_named(
        guide,
        """
        - {name: failed in words, shell: env /usr/bin/sbatch --wrap false}
        - {name: failed as a number, shell: env /usr/bin/sbatch --parsable --wrap false}
        - {name: passed a good one, shell: env /usr/bin/sbatch --wrap true}
        """,
    )
