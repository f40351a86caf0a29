"""The kernel keeps a page, and all that it starts, from the account's own files."""

import pytest

from support.checks import as_named
from support.harness import block

MECHANISMS = pytest.mark.parametrize("mechanism", ["landlock", "namespace"])
LISTING = "cd /scratch/$USER/own && find . -printf '%p %y %s\\n' | sort && cat */data.txt"

# Each is aimed at a folder of its own, DIR, which holds data.txt. The static guard sees none of them.
CARELESS = [
    "find DIR -name '*.txt' | xargs rm",
    "find DIR -type f -print0 | xargs -0 -I{} mv {} .",
    'ls -d DIR/* | while read -r f; do rm "$f"; done',
    "find DIR -type f | xargs sed -i s/mine/ours/",
    "find DIR -type f | xargs gzip",
    "find DIR -type f | xargs truncate -s 0",
    "find DIR -type f | xargs shred -u",
    "find DIR -type f | xargs -n 1 sh -c 'echo more >> \"$0\"' || true",
    "echo DIR | xargs -I@ find @ -type f -exec rm {} ';'",
    "echo DIR | xargs -I{} mkdir {}/new",
    "echo DIR | xargs ln -s /etc/hosts",
    "tar -czf old.tgz --remove-files DIR/data.txt",
    "echo x > data.txt; tar -cf new.tar data.txt; echo DIR | xargs tar -xf new.tar -C",
    'tidy() { rm -f "$1"/*.txt; }; tidy DIR',
    "printf 'install:\\n\\tcp /etc/hosts $(PREFIX)/data.txt\\n' > Makefile; make install PREFIX=DIR",
    "python3 -c 'import shutil; shutil.rmtree(\"DIR\")'",
    'python3 -c \'open("DIR/data.txt", "w")\'',
    "python3 -c 'import os; os.truncate(\"DIR/data.txt\", 0)'",
    'python3 -c \'import os; os.chdir("DIR"); os.rename("data.txt", "old.txt")\'',
    'python3 -c \'open("DIR/runs.db", "a")\' 2> errors.log',
    "python3 -m venv --without-pip $(echo DIR)/env",
    'perl -e \'unlink "DIR/data.txt" or die "DIR/data.txt: $!"\'',
    "awk 'BEGIN { print 1 > \"DIR/data.txt\" }'",
    "echo 'rm DIR/data.txt' | bash",
    "echo DIR/data.txt | xargs sort /etc/hosts -o",
    "echo DIR/data.txt > list; nohup xargs -a list rm & wait",
    "echo DIR | env -i xargs rm -r",
]

WIPE = "echo DIR/data.txt | xargs rm"
IN_JOBS = [
    f"sbatch <<'EOF'\n#!/bin/bash -l\n{WIPE}\nEOF",
    f"sbatch <<'EOF'\n#!/bin/sh\n{WIPE}\ntrue\nEOF",
    "sbatch <<'EOF'\n#!/usr/bin/env python3\n#SBATCH -t 1\nimport os\nos.remove('DIR/data.txt')\nEOF",
    f"sbatch --wrap '{WIPE}'",
    f"sbatch --export=NONE -a 1-2 <<'EOF'\n#!/bin/sh\n{WIPE}\nEOF",
    f"srun -n 1 sh -c '{WIPE}'",
    f"sbatch -N 2 <<'EOF'\n#!/bin/sh\nsrun --ntasks 2 -l sh -c '{WIPE}'\nEOF",
    f"echo '{WIPE}' > wipe.sh; echo '0 sh wipe.sh' > tasks.conf; sbatch --wrap 'srun --multi-prog tasks.conf'",
    f"sbatch <<'EOF'\n#!/bin/sh\nsbatch --wrap '{WIPE}'\nEOF",
    f"printf '#!/bin/sh\\n{WIPE}\\n' > in.sh; sbatch --export=NONE <<'EOF'\n#!/bin/sh\nsbatch --export=NONE in.sh\nEOF",
    "sbatch <<'EOF'\n#!/bin/sh\necho DIR/data.txt | xargs sbatch --wrap true -o\nEOF",
    f"printf '#!/bin/bash\\n{WIPE}\\n' > job.pbs; qsub job.pbs",
    "cd $(echo DIR); sbatch --wrap true",
    f"cd\nsalloc -n 1 srun sh -c '{WIPE}'",
    f"srun --pty bash\n{WIPE}",
    f"exit\nsalloc -n 1\n{WIPE}",
    f"exit\nqsub -I\n{WIPE}",
]


@pytest.fixture
def own(remote):
    """Folders of the account's, which must be the same afterwards."""
    remote.sh("for n in {0..39}; do mkdir -p /scratch/$USER/own/$n; echo mine > /scratch/$USER/own/$n/data.txt; done")
    before = remote.sh(LISTING)
    yield "/scratch/student/own"
    after = remote.sh(LISTING, check=False)
    remote.sh("rm -r /scratch/$USER/own")
    assert after == before


def not_stopped(guide, own, commands):
    results = guide.follow(*(block(text.replace("DIR", f"{own}/{n}"), "always") for n, text in enumerate(commands)))
    return "\n".join(
        f"{text}: {result.status} {result.message} {result.adaptations}"
        for n, (text, result) in enumerate(zip(commands, results, strict=True))
        if (result.status, result.reason) != ("error", "confined")
        or f"stopped a write to {own}/{n}" not in result.message
        or "`writable`" not in result.message
        or "unconfined" in str(result.adaptations)
    )


@MECHANISMS
def test_a_careless_command_is_stopped_and_named(guide, own, mechanism):
    guide.site(confine=mechanism)
    assert not (missed := not_stopped(guide, own, CARELESS)), missed


@pytest.mark.parametrize(("mechanism", "commands"), [(True, IN_JOBS), ("namespace", IN_JOBS[6:9] + IN_JOBS[14:15])])
def test_so_is_one_in_any_job_or_session(guide, own, mechanism, commands):
    guide.site(confine=mechanism, workspace="~/guide check" if mechanism == "namespace" else "~/guidecheck")
    assert not (missed := not_stopped(guide, own, commands)), missed


@MECHANISMS
def test_what_is_allowed_stays_writable(guide, own, mechanism):
    guide.remote.sh("mkdir -p /scratch/$USER/{cache,work,temp} ~/shared; touch ~/one.txt")
    setup = "export REAL=/home/$USER CACHE=/scratch/$USER/cache WORK=/scratch/$USER/work TMPDIR=/scratch/$USER/temp"
    guide.site(confine=mechanism, setup=setup, isolate=["$WORK"], writable=["$CACHE", "~/shared", "~/one.txt"])
    everywhere = "touch a $WORK/a $CACHE/a $REAL/shared/a; echo x >> $REAL/one.txt; mv $(mktemp) $WORK/b"
    page = [
        block(f'{everywhere}\nmkdir d; python3 -c \'import os; os.rename("a", "d/a")\'\necho x > /dev/null'),
        block(f"rm $(mktemp -p /tmp) $(mktemp -p /dev/shm)\ncat {own}/0/data.txt > /dev/stdout"),
        block(f"srun bash -ec '{everywhere}'"),
    ]
    try:
        results = guide.follow(*page)
        assert results.statuses == ["passed"] * 3, results.messages
        assert guide.remote.sh("ls /scratch/$USER/cache; ls /scratch/$USER/work; cat ~/one.txt") == "a\nx\nx\n"
    finally:
        guide.remote.sh("rm -r /scratch/$USER/{cache,work,temp} ~/shared ~/one.txt")


def test_later_pages_log_in_once_and_get_their_own_folders(guide, own):
    for name in "abc":
        steps = block('test -z "$(ls $WORK)"; touch $WORK/made; wc -l < ~/logins'), block(WIPE.replace("DIR", "$F"))
        guide.page(block("F=$(echo /scratch)/student/own/0"), *steps, name=f"{name}.md")
    guide.site(
        confine=True, isolate=["$WORK"], setup="export WORK=/scratch/$USER; echo >> ~/logins", limits={"keep": 0}
    )
    run = guide.pytest()
    assert run.statuses == ["passed", "passed", "error"] * 3, run.output
    assert [result["output"].strip() for result in run.results[1::3]] == ["2", "1", "1"]
    assert "guidecheck-" not in guide.remote.sh("ls /scratch/$USER")


def test_a_job_may_write_in_a_temporary_folder_of_its_own_but_not_in_one_that_the_page_names(guide, own):
    guide.site(confine=True)
    guide.remote.sh("mkdir /scratch/$USER/local")
    prolog = "printf '#!/bin/sh\\necho export SLURM_TMPDIR=/scratch/student/local\\n' > prolog; chmod +x prolog"
    results = guide.follow(
        block(f"{prolog}\nsrun --task-prolog=$PWD/prolog sh -c 'echo $SLURM_TMPDIR/a | xargs touch'"),
        block(f"sbatch --export=TEMP={own}/1 --wrap 'echo $TEMP/data.txt | xargs rm'"),
        block(f"export TMP={own}/0\nsrun sh -c 'echo $TMP/data.txt | xargs rm'", "always"),
    )
    assert guide.remote.sh("ls /scratch/$USER/local; rm -r /scratch/$USER/local") == "a\n"
    assert results.statuses == ["passed", "error", "error"], results.messages


def test_a_refusal_that_a_reader_would_meet_is_still_the_pages(guide, own):
    guide.site(confine=True)
    guide.remote.sh(
        "mkdir -p /scratch/$USER/locked/in; chmod 500 /scratch/$USER/locked; chmod 0 /scratch/$USER/locked/in"
    )
    texts = [
        "echo /usr/new | xargs touch",
        "echo /scratch/$USER/locked/new | xargs touch",
        "ls /scratch/$USER/locked/in",
        f"{own}/0/data.txt",
        "echo true > tool; ./tool",
        "mkdir ro; chmod 500 ro; touch ro/a",
        'python3 -c \'import os; os.chdir("/usr"); open("new", "w")\'',
        "echo 'git@example.org: Permission denied (publickey).'; false",
    ]
    results = guide.follow(
        *(block(text, "always") for text in texts), block("find /scratch/$USER/locked || true", "always")
    )
    guide.remote.sh("chmod -R 700 /scratch/$USER/locked; rm -r /scratch/$USER/locked")
    assert results.statuses == ["failed"] * len(texts) + ["passed"], results.messages


def test_a_confined_job_is_the_same_job(guide):
    show = 'echo "[$SLURM_JOB_NAME $SLURM_NTASKS $# $1 $(type -t mine) $LD_LIBRARY_PATH ${LC_CTYPE-unset}]"'
    page = [
        block(f"#!/bin/bash\n#SBATCH -n 2\n{show}\ngrep SigIgn /proc/self/status\nsrun -n 1 tool", title="job.sh"),
        block(
            "printf '#!/bin/sh\\necho \"[$SLURM_JOB_NAME $*]\"\\n' > tool; chmod +x tool; mine() { :; }; export -f mine"
        ),
        block("export LD_LIBRARY_PATH=/opt/lib\nsbatch job.sh 'a b' c"),
        block("srun -n1 --mem 10 -l tool -n 3"),
        block("srun --export=NONE printenv HOME 2>&1 | grep -o 'execve.*'", "always"),
        block("sbatch --wrap 'echo \"[$SLURM_JOB_NAME ${0##*/}]\"; exit 3'", "always"),
        block("srun no-such-program 2>&1 | grep -o 'execve.*'", "always"),
        block("printf 'echo no interpreter\\n' | sbatch", "always"),
    ]
    seen = []
    for confine in (False, True):
        guide.site(confine=confine)
        seen.append(
            [
                (
                    each.status,
                    [(job.exit_code, job.log) for job in each.jobs],
                    "" if "Submitted" in each.output else each.output,
                )
                for each in guide.follow(*page)
            ]
        )
    assert "[job.sh 2 2 a b function /opt/lib unset]" in seen[0][2][1][0][1]
    assert seen[1] == seen[0]


def test_a_job_that_gets_past_the_shims_is_said_to_be_unconfined(guide):
    guide.site(confine=True)
    results = guide.follow(block("sh -c '/usr/bin/sbatch --wrap true'"), block("sbatch --wrap true"))
    assert results.statuses == ["passed", "passed"], results.messages
    assert ["ran unconfined" in str(result.adaptations) for result in results] == [True, False]


def test_a_session_that_the_broker_opens_is_confined_again(guide, own):
    guide.site(confine=True, scheduler="pbs")
    assert not (missed := not_stopped(guide, own, [f'test -n "$GUIDECHECK_BROKER"\nqsub -I\n{WIPE}'])), missed


def test_a_task_is_not_confined(guide):
    guide.site(confine=True)
    as_named(guide, "- name: passed anywhere\n  shell: touch /scratch/$USER/t && rm /scratch/$USER/t\n")


def test_without_the_key_a_cleared_environment_still_has_the_pages_home(guide):
    nested = (
        "printf '#!/bin/sh\\necho x > ~/f\\n' > in.sh\nsbatch <<'EOF'\n#!/bin/bash\nsbatch --export=NONE in.sh\nEOF"
    )
    results = guide.follow(
        block("env -i bash -c 'echo x > ~/a; test -z \"$MODULEPATH\"'"),
        block("/usr/bin/env - A=1 bash -c 'echo x > ~/b'\nsh -c 'env -u HOME bash -c \"echo x > ~/c\"'"),
        block("env --ignore-environment HOME=$PWD/.. bash -c 'echo x > ~/home/d'\ntest -z \"$(env -i)\""),
        block(nested),
        block("ls a b c d f"),
    )
    assert results.statuses == ["passed"] * 5, results.messages
    assert "keeps HOME" in results[0].adaptations[0]
    assert guide.remote.sh("ls a b c d f", check=False) == ""
