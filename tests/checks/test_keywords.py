from support.checks import as_named, check, play, running


def test_conditions_and_what_depends_on_a_failure(local_guide):
    found = as_named(
        local_guide,
        """
        - {name: failed first, shell: "echo out; echo err >&2; exit 3", register: bad}
        - {name: passed next, shell: 'printf "1\\n2\\n"', register: good}
        - {name: blocked user, assert: {that: bad.rc == 3}}
        - {name: blocked through vars, shell: "echo {{ text }}", vars: {text: "{{ bad.stdout }}"}, register: chain}
        - {name: blocked in turn, shell: "true", when: chain.rc == 0}
        - {name: passed values, assert: {that: [good.rc == 0, "good.stdout_lines == ['1', '2']", good is succeeded]}}
        - {name: known ignored, shell: "echo err >&2; exit 4", register: ignored, ignore_errors: yes}
        - {name: passed after ignored, assert: {that: [ignored is failed, ignored.stderr == 'err']}}
        - {name: unchecked when, shell: "false", when: [true, good.rc != 0], register: unrun}
        - {name: unchecked when no, shell: "false", when: no}
        - {name: unchecked after unrun, assert: {that: unrun.rc == 0}}
        - {name: passed skipped, assert: {that: unrun is skipped}}
        - {name: failed when, shell: echo 5, register: n, failed_when: n.stdout | int < 10}
        - {name: passed excused, shell: exit 1, register: n, failed_when: n.rc > 1}
        - {name: failed no number, shell: echo none, register: n, failed_when: n.stdout | int > 10}
        - {name: passed own var, shell: echo 5, register: m, vars: {v: "{{ m.stdout | int }}"}, failed_when: v != 5}
        - {name: failed misspelt, assert: {that: good.stdot != 'x'}}
        - {name: failed undefined when, shell: "true", when: nothing}
        - {name: failed list, assert: {that: "{{ [true, false] }}"}}
        - {name: failed uncalled, assert: {that: good.stdout.isdigit}}
        - {name: failed message, assert: {that: [true, 1 > 2], fail_msg: "{{ good.rc }}"}}
        """,
    )
    assert (found["first"].line, found["first"].output) == (3, "out\nerr")
    assert "failed-first" in found["user"].message
    assert "status 1" in found["excused"].message
    assert "'none' is not a number" in found["no-number"].message
    assert found["message"].message == "0"


def test_a_task_chosen_alone_runs_only_what_it_uses(local_guide, tmp_path):
    tasks = f"""
        - {{name: unused, shell: touch {tmp_path}/ran}}
        - {{name: good, shell: echo 1, register: good}}
        - {{name: bad, shell: echo why; false, register: bad}}
        - {{name: fact, set_fact: {{fact: "{{{{ bad.stdout }}}}"}}}}
        - {{name: a, assert: {{that: good.stdout == '1'}}}}
        - {{name: b, assert: {{that: fact == 'why'}}}}
        """
    results = check(local_guide, tasks, only=["a", "b"])
    assert results.statuses == ["passed", "failed"]
    assert "why" in results[1].message
    assert results[1].line == 5
    assert not (tmp_path / "ran").exists()


def test_loops(local_guide):
    found = as_named(
        local_guide,
        """
        - {name: "passed {{ item }}", shell: "echo {{ item }}", loop: "{{ versions }}", register: each}
        - {name: passed results, assert: {that: "each.results | map(attribute='stdout') | list == ['3.10', '3.9']"}}
        - {name: "{{ item.is }}", shell: "{{ item.cmd }}", loop: [{is: failed, cmd: exit 1}, {is: passed, cmd: ':'}]}
        - {name: passed list, shell: seq 3, register: seq}
        - {name: failed late, shell: "test {{ item }} != 2", loop: "{{ seq.stdout_lines }}"}
        - {name: passed partly, shell: "test {{ item }} != 2", loop: "{{ seq.stdout_lines }}", when: item != '2'}
        - {name: unchecked guarded, shell: "false", loop: "{{ absent }}", when: absent is defined}
        - {name: unchecked empty, shell: "false", loop: []}
        - {name: failed text, shell: "true", loop: "{{ seq.stdout }}"}
        - {name: passed sum, set_fact: {sum: "{{ sum | default(0) + item }}"}, loop: [1, 2]}
        - {name: passed late sum, set_fact: {sum: "{{ sum + item | int }}"}, loop: "{{ seq.stdout_lines }}"}
        - {name: passed facts, set_fact: {failed: 3, attempts: 7}}
        - {name: passed total, assert: {that: [sum == 9, failed == 3, attempts == 7]}}
        """,
        head="  vars: {versions: [3.10, 3.9]}\n",
    )
    assert {"3.10", "3.9", "sum-1", "sum-2"} <= found.keys()
    assert found["late"].message.startswith("2: ")


def test_tries_limits_and_figures(local_guide):
    local_guide.site(limits={"step": "1s"})
    found = as_named(
        local_guide,
        """
        - {name: passed until, shell: "echo >>a; wc -l <a", register: r, until: r.stdout == '3', retries: 5, delay: 0}
        - {name: passed attempts, assert: {that: r.attempts == 3}}
        - {name: failed never, shell: "echo >>b; wc -l <b", register: r, until: false, retries: 1, delay: 0.01}
        - {name: passed flaky, shell: "test -e c || { touch c; false; }", retries: 1, delay: 0}
        - {name: failed own timeout, shell: sleep 60, timeout: 0.3, failed_when: false}
        - {name: error cap, shell: sleep 60, ignore_errors: true}
        - {name: passed regex, shell: echo at 795, metric: {name: r, regex: 'at (\\d+)', reference: 790, tolerance: 1%}}
        - {name: passed short, shell: echo rate 7, metric: 'r=rate (\\d+)'}
        - {name: failed low, shell: echo 5, metric: {name: r, min: 6}}
        - {name: failed nan, shell: echo nan, metric: {name: r, min: 6}}
        - {name: passed value, shell: echo 5, register: r, metric: {name: r, value: r.stdout | int * 2, max: 10}}
        """,
    )
    assert (found["never"].output, found["until"].flaky, found["flaky"].flaky) == ("2", False, True)
    assert [found[name].metrics["r"] for name in ("regex", "short", "low", "value")] == [795, 7, 5, 10]


def test_no_state_leaks_from_a_task(local_guide):
    as_named(
        local_guide,
        """
        - name: passed changes
          shell: cd /; export A=1; f() { :; }; umask 777; set -e; test "$B" = "it's \\$x"
          environment: {B: "it's $x"}
        - {name: failed exec, shell: exec false}
        - {name: failed syntax, shell: "if ("}
        - {name: failed quote, shell: "echo 'a"}
        - {name: passed input, shell: cat}
        - {name: passed bytes, shell: "printf '\\\\377\\\\0a'"}
        - name: passed clean
          shell: test "$PWD $A$B" = "{{ workspace }} " && ! type f && test $(umask) != 0777
        """,
    )


def test_what_a_command_printed_stays_data(local_guide, tmp_path):
    text = "{{ 6 * 7 }} {% if %} $(touch ran) `touch ran` it's"
    (tmp_path / "text").write_text(text)
    found = as_named(
        local_guide,
        """
        - {name: passed read, shell: cat PATH, register: r}
        - {name: passed fact, set_fact: {fact: "{{ r.stdout }}"}}
        - {name: passed fact again, shell: "echo {{ fact | quote }}"}
        - {name: passed vars, shell: "echo {{ b[0] | quote }}", vars: {a: "{{ fact }}", b: ["{{ a }}"]}}
        - {name: passed environment, shell: 'echo "$T"', environment: {T: "{{ fact }}"}}
        - {name: passed loop, shell: "echo {{ item | quote }}", loop: "{{ r.stdout_lines }}"}
        - {name: "passed name {{ fact }}", shell: "true"}
        - {name: failed message, assert: {that: false, fail_msg: "{{ fact }}"}}
        - {name: failed file, file: {path: "{{ fact }}"}}
        - {name: passed nothing ran, shell: test ! -e ran}
        - {name: failed sandbox, shell: "echo {{ r.__class__.__mro__ }}"}
        - {name: failed sandbox in a condition, assert: {that: "cycler.__init__.__globals__"}}
        - {name: failed change, assert: {that: "r.update(rc=1) is none"}}
        """.replace("PATH", str(tmp_path / "text")),
    )
    assert [found[name].output for name in ("fact-again", "vars", "environment")] == [text] * 3
    assert found["loop"].output.endswith(f"\n{text}")
    assert found["message"].message == text
    assert "name-fact" in found
    assert "unsafe" in found["sandbox"].message


def test_a_lost_shell_costs_one_task_at_most(guide):
    tasks = """
        - {shell: "echo $$", register: first}
        - {shell: "kill -9 $$; sleep 1"}
        - {shell: "test $$ != {{ first.stdout }} && echo $$"}
        - {module: wavelib/5.1}
        - {module: wavelib/5.1}
        """
    with running(guide, play(tasks)) as (run, names):
        before = [run.result(name) for name in names[:3]]
        assert [each.status for each in before] == ["passed", "error", "passed"]
        guide.remote.sh(f"kill -9 {int(before[2].output)}")
        assert [run.result(name).status for name in names[3:]] == ["passed", "passed"]
