"""Plays whose `hosts` are a partition's nodes."""

from support.checks import as_named, play, running
from support.harness import Guide

GROUPS = {"login": "login", "compute": {"partition": "short"}}
HOSTS = "  hosts: compute\n"


def verdicts(result):
    return {name: node["status"] for name, node in result.details["nodes"].items()}


def test_each_node_has_a_verdict_and_one_job_runs_many_tasks(tmp_path, own_cluster):
    remote = own_cluster(partitions={"short": {"nodes": 3}})
    remote.sh("scontrol update nodename=node01 state=drain reason=fan")
    guide = Guide(tmp_path, remote)
    guide.site(groups=GROUPS)
    found = as_named(
        guide,
        """
        - {name: passed pure, assert: {that: "inventory_hostname in groups.compute and group_names == ['compute']"}}
        - {name: passed where, shell: echo $SLURMD_NODENAME $SLURM_JOB_ID $V, register: r, environment: {V: it's}}
        - {name: passed own, assert: {that: "r.stdout.split()[::2] == [inventory_hostname, \\"it's\\"]"}}
        - {name: failed one, shell: "echo why >&2; test {{ inventory_hostname }} != node03"}
        - {name: passed again, shell: echo $SLURM_JOB_ID, register: again}
        - {name: passed same job, fail: , when: "again.stdout != r.stdout.split()[1]"}
        - {name: passed module, module: {load: wavelib/5.1, then: test $WAVELIB = 5.1}}
        - {name: failed no module, module: wavelib/9}
        - {name: failed slow, shell: sleep 60, timeout: 1}
        - {name: passed there, wait_for: {path: /etc}}
        - {name: passed reached, wait_for_connection: {delay: 1}}
        - {name: passed figure, shell: echo 5, metric: {name: n, min: 1}}
        - {name: passed stat, stat: {path: /etc}, register: etc, failed_when: not etc.stat.isdir}
        - {name: passed next job, shell: "test {{ again.stdout }} != $SLURM_JOB_ID && echo $SLURMD_NODENAME >>all"}
        - name: passed on login
          shell: test -z "$SLURM_JOB_ID" && echo >>once && sort all
          register: all
          delegate_to: localhost
          run_once: true
        - {name: passed shared, assert: {that: "all.stdout_lines == ['node02', 'node03']"}}
        - {name: passed of another, assert: {that: "'node03' in hostvars.node03.r.stdout"}}
        - {name: passed just once, shell: test $(wc -l <once) = 1, delegate_to: localhost}
        """,
        HOSTS,
    )
    assert verdicts(found["pure"]) == {"node01": "unchecked", "node02": "passed", "node03": "passed"}
    assert verdicts(found["one"]) == {"node01": "unchecked", "node02": "passed", "node03": "failed"}
    assert "Failed: node03. Not checked: node01." in found["one"].message
    assert found["on-login"].details == {}
    assert "fan" in found["one"].message
    assert found["figure"].metrics == {"n.node02": 5, "n.node03": 5}
    assert len(remote.sh("squeue -h -t all -o %i").split()) == 4


def test_a_node_that_was_not_reached_is_never_lost_from_sight(tmp_path, own_cluster):
    remote = own_cluster(partitions={"short": {"nodes": 3, "drained": 1}})
    guide = Guide(tmp_path, remote)
    guide.site(groups=GROUPS, run=[])
    excused = "- {shell: test $SLURMD_NODENAME = node01, ignore_errors: true}"
    each = """
        - {ping: , delegate_to: "{{ item }}", loop: "{{ groups.compute }}"}
        - ping:
        """
    guide.write("checks/site.yml", play(excused, HOSTS) + play(each, "  hosts: all\n"))
    guide.write("checks/tasks.yml", "- ping:")
    run = guide.pytest("checks", "--site-strict")
    assert run.statuses == ["known", "unchecked", "passed", "passed"], run.output
    assert "1 of 3 nodes passed. Failed, and excused: node02. Not checked: node03." in run.results[0]["message"]
    assert "--site-strict: 1 nodes were not checked." in run.output
    assert "checks/site.yml: `hosts: all` checked the login node alone." in run.output
    assert "tasks.yml: `hosts: all`" not in run.output
    asking = """
        - {name: seen, assert: {that: hostvars.node01.r is succeeded}}
        - {name: unseen, assert: {that: hostvars.node03.r is succeeded}}
        - {name: each, fail: , when: "hostvars[item].r is failed", loop: "{{ groups.compute }}"}
        - {name: count, set_fact: {bad: "{{ groups.compute | map('extract', hostvars, 'r') | select('failed') }}"}}
        - {name: counted, assert: {that: bad | length == 0}}
        - {name: reach, ping: , delegate_to: "{{ item }}", loop: [node01, node03], register: reached}
        - {name: reached, fail: , when: reached is failed}
        """
    found = play("- {ping: , register: r}", HOSTS) + play(asking, "  hosts: login\n")
    with running(guide, found) as (checks, names):
        unchecked = [name for name in names if checks.result(name).status != "passed"]
        assert unchecked == ["unseen", "each", "counted", "reach-node03", "reached"]
        assert "reach-node03" in checks.result("reached").message
        assert checks.result("unseen").message == "It uses the result of ping on node03, which was not run."


def test_blocks_facts_and_delegation(guide):
    guide.site(groups=GROUPS, run=[])
    on_nodes = """
        - block:
            - {name: first, shell: "test $SLURMD_NODENAME = node01"}
            - {name: rest, shell: "echo rest $SLURMD_NODENAME >>log"}
          rescue: [{name: rescue, shell: "echo rescue $SLURMD_NODENAME >>log"}]
        - {name: tell, set_fact: {"of_{{ inventory_hostname }}": 1}, delegate_to: localhost, delegate_facts: true}
        - {name: unchosen, shell: echo unchosen >>log}
        - {name: facts, assert: {that: [ansible_env.SLURMD_NODENAME == inventory_hostname, of_node01 is undefined]}}
        """
    on_login = """
        - {name: log, shell: sort log, register: log, failed_when: "log.stdout != 'rescue node02\\\\nrest node01'"}
        - {name: told, assert: {that: of_node01 + of_node02 == 2}}
        - name: each
          shell: test $SLURMD_NODENAME = {{ item }}
          loop: "{{ groups.compute }}"
          delegate_to: "{{ item }}"
        - {name: other, assert: {that: "hostvars.node02.ansible_env.SLURMD_NODENAME == 'node02'"}}
        """
    guide.write("checks/site.yml", play(on_nodes, HOSTS) + play(on_login, "  hosts: login\n"))
    run = guide.pytest("checks", "-k", "not unchosen")
    assert run.statuses == ["known", *["passed"] * 8], run.output
    assert "node02: It failed, and was rescued." in run.results[0]["message"]
    assert run.results[1]["details"]["nodes"]["node02"]["status"] == "unchecked"


def test_on_grid_engine(grid_engine_guide):
    grid_engine_guide.site(groups=GROUPS)
    tasks = """
        - {name: failed one, shell: "test $HOSTNAME = {{ inventory_hostname }} -a $HOSTNAME = node01"}
        - {name: passed long, shell: "head -c 2000000 /dev/zero", register: long}
        - {name: error cut, assert: {that: "'b' not in long.stdout"}}
        """
    assert verdicts(as_named(grid_engine_guide, tasks, HOSTS)["one"]) == {"node01": "passed", "node02": "failed"}


def test_a_play_that_reaches_no_node_has_not_passed(guide):
    guide.site(groups={"compute": {"partition": "stopped"}, "gone": {"partition": "nope"}})
    assert "stopped is down" in as_named(guide, "- {name: error a, debug: }", HOSTS)["a"].message
    assert "nope" in as_named(guide, "- {name: error a, debug: }", "  hosts: gone\n")["a"].message
    guide.site(groups=GROUPS, run=[])
    guide.write("checks/site.yml", play("- debug:\n- shell: hostname", HOSTS))
    assert guide.pytest("checks", "--site-depth", "probe").statuses == ["unchecked"] * 2
    run = guide.pytest("checks", "--site-nodes", "node02")
    assert [(each["reason"], list(each["details"]["nodes"])) for each in run.results] == [("narrowed", ["node02"])] * 2
