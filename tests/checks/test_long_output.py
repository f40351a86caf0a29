"""Output that is too long to keep whole decides nothing."""

import pytest

from support.checks import as_named

LONG = "seq 2000; echo DIVERGED; seq 9000"


@pytest.fixture(autouse=True)
def _small_limit(monkeypatch):
    monkeypatch.setattr("guidecheck.shell.relay._WHOLE", 20_000)


def test_no_condition_is_judged_by_what_is_left(local_guide):
    conditions = [
        "'DIVERGED' in log.stdout",
        "'DIVERGED' in log.stdout_lines",
        "'DIVERGED' in log.stdout | default('')",
        "'diverged' in log['stdout'] | lower",
        "'DIVERGED' in log | string",
        "(log.stdout | from_json).diverged",
        "'DIVERGED' in log.stdout ~ log.stderr",
        "log.stdout is search('DIVERGED')",
        "log.stdout | regex_search('DIVERGED')",
        "log.stdout.find('DIVERGED') > 0",
        "log.stdout_lines | select('match', 'DIV') | list",
        "log.stdout_lines | length > 9000",
        "log.stdout | int > 0",
    ]
    task = '- {{name: error {}, shell: "{}", register: log, failed_when: "{}"}}\n'
    results = as_named(local_guide, "".join(task.format(n, LONG, each) for n, each in enumerate(conditions)))
    assert all("printed too much on stdout" in each.message for each in results.values())


def test_what_does_not_read_it_is_judged_as_usual(local_guide):
    as_named(
        local_guide,
        f"""
        - {{name: passed alone, shell: "{LONG}", register: log, failed_when: log.rc != 0 or log.stderr}}
        - {{name: failed status, shell: "{LONG}; false"}}
        - {{name: error later, assert: {{that: "'DIVERGED' not in log.stdout"}}}}
        - {{name: error when, shell: "true", when: "'DIVERGED' in log.stdout"}}
        - {{name: error argument, shell: "echo {{{{ log.stdout }}}}"}}
        - {{name: error loop, shell: "true", loop: "{{{{ log.stdout_lines }}}}"}}
        - {{name: error metric, shell: "{LONG}", metric: {{name: last, regex: '(\\d+)', min: 1}}}}
        - {{name: error stderr, shell: "({LONG}) >&2", register: err, failed_when: "'DIVERGED' in err.stderr"}}
        - {{name: passed short, shell: "({LONG}) | tail -1", register: end, failed_when: end.stdout != '9000'}}
        """,
    )


def test_a_jobs_output_is_treated_alike(guide):
    as_named(
        guide,
        f"""
        - name: error job
          job: {{script: "{LONG}", partition: short}}
          register: log
          failed_when: "'DIVERGED' in log.stdout"
        """,
    )
