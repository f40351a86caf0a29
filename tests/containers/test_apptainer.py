"""Pages that use real Apptainer, with the image that a rehearsal builds for itself."""

import pytest

from support.harness import block

IMAGE = "/apps/images/python.sif"
LOAD = "module load apptainer"
IS_INSIDE = "grep -q Rehearsal /etc/os-release"


def job(*lines):
    """As a page's first block, its first command is on line 5."""
    return block("\n".join(["#!/bin/bash", *lines]), title="job.sh")


def console(text):
    return block(text, label="console")


def line_of(guide, text):
    lines = (guide.root / "site_docs/page.md").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def assert_passes(results):
    assert set(results.statuses) == {"passed"}, results.messages


def assert_fails_at(guide, results, text):
    bad = [each for each in results if each.status != "passed"]
    assert bad and (bad[0].status, bad[0].line) == ("failed", line_of(guide, text)), results.messages


@pytest.mark.parametrize("workspace", ["~/runs", "/scratch/$USER/runs"])
def test_every_way_of_calling_it_gets_the_pages_home(guide, remote, workspace):
    guide.site(workspace=workspace)
    real = remote.sh(f"{LOAD}; command -v apptainer").strip()
    remote.sh(f"""printf '#!/bin/sh\\nexec {real} exec {IMAGE} "$@"\\n' >/tmp/site-script; chmod +x /tmp/site-script""")
    write = f"{IMAGE} sh -c 'touch ~/made-NAME'"
    ways = [
        f"apptainer exec {write}",
        f"singularity -s run --cleanenv {write}",
        f"{real} exec {write}",
        f"srun apptainer exec {write}",
        "/tmp/site-script sh -c 'touch ~/made-NAME'",
    ]

    def each_way(place):
        return [way.replace("NAME", f"{place}{number}") for number, way in enumerate(ways)]

    results = guide.follow(
        job("#SBATCH --export=NONE", "export SLURM_EXPORT_ENV=ALL", LOAD, *each_way("job")),
        block("mkdir deep && cd deep\nsbatch ../job.sh"),
        block("\n".join([LOAD, *each_way("login")])),
        console(f"$ ls ~/made-* | wc -l\n{2 * len(ways)}"),
    )
    assert_passes(results)
    assert "the container's home is the page's, not the account's" in results[2].adaptations
    assert remote.sh("ls -Ad ~/made-* ~/.apptainer/* 2>/dev/null", check=False) == ""


def test_the_pages_own_options_about_the_home_hold(guide):
    real = guide.remote.sh(f"{LOAD}; command -v apptainer").strip()
    results = guide.follow(
        block(f"{LOAD}\ntouch mine\nmkdir deep other\ncd deep\nexport OUTSIDE=1"),
        block(f"""
            apptainer exec {IMAGE} sh -c 'test -e ~/mine && test -n "$OUTSIDE"'
            apptainer exec -e {IMAGE} sh -c 'test -e ~/mine && test -z "$OUTSIDE"'
            apptainer exec --no-home {IMAGE} sh -c 'test ! -e ~/mine'
            apptainer exec -ec {IMAGE} sh -c 'test ! -e ~/mine && touch ~/lost' && test ! -e ~/lost
            {real} exec --containall -B ~/other {IMAGE} sh -c 'test ! -e ~/mine && test -d ~/other'
            APPTAINER_CONTAIN=1 apptainer exec {IMAGE} sh -c 'test ! -e ~/mine'
            apptainer exec -H ~/other:/srv {IMAGE} sh -c 'touch ~/a && test $HOME = /srv' && test -e ~/other/a
            SINGULARITY_HOME=~/other apptainer exec {IMAGE} sh -c 'touch ~/b' && test -e ~/other/b
            apptainer exec --fakeroot {IMAGE} test -e /root/mine
        """),
    )
    assert_passes(results)


def test_the_sites_settings_about_binds_hold(guide):
    def under(setting, command):
        return block(f"""
            sed '/^{setting} =/s/yes/no/' $(apptainer buildcfg | sed -n 's/.*_CONF_FILE=//p') >~/site.conf
            apptainer -c ~/site.conf exec {IMAGE} {command}
        """)

    results = guide.follow(
        block(f"{LOAD}\ntouch mine\ncd /tmp"),
        under("mount home", "sh -c 'test ! -e ~/mine'"),
        under("user bind control", "true"),
    )
    assert results.statuses == ["passed", "passed", "unchecked"], results.messages


def test_the_cache_stays_in_the_workspace_unless_a_reader_could_not_write_it(guide, remote):
    guide.site(setup="export APPTAINER_CACHEDIR=/scratch/$USER/cache APPTAINER_TMPDIR=/scratch/$USER")
    results = guide.follow(
        block(f"{LOAD}\napptainer cache list\ntest -d ~/.apptainer/cache"),
        block(f"apptainer exec --unsquash {IMAGE} printenv APPTAINER_CONTAINER", "expect=/state/container/tmp/"),
        block(f"APPTAINER_TMPDIR=/no/such/folder apptainer build own.sif {IMAGE}"),
    )
    assert results.statuses == ["passed", "passed", "failed"], results.messages
    assert "the cache of images is kept in the workspace" in results[0].adaptations
    assert remote.sh("ls -d /scratch/$USER/cache", check=False) == ""


@pytest.mark.parametrize(
    "opener",
    [
        f"apptainer shell {IMAGE}",
        f"singularity shell -s /bin/bash --cleanenv --pid {IMAGE}",
        f"apptainer run {IMAGE} /bin/bash",
        f"apptainer run {IMAGE}",
        f"srun -n 2 --pty apptainer shell -e {IMAGE}",
    ],
)
def test_a_session_lasts_until_exit(guide, opener):
    results = guide.follow(
        console(f"$ {LOAD}\n$ {opener}\nApptainer> kept=42"),
        console(f"Singularity> {IS_INSIDE}\n(env) Apptainer> echo $kept | tee ~/kept\n42"),
        block(IS_INSIDE),
        console("Apptainer> exit"),
        block(f'! {IS_INSIDE} && test -z "$kept" && test -s kept || false'),
    )
    assert_passes(results)


def test_a_failure_in_a_session_is_at_its_line(guide):
    results = guide.follow(console(f"$ {LOAD}\n$ apptainer shell {IMAGE}\nApptainer> cat absent\nApptainer> exit"))
    assert_fails_at(guide, results, "cat absent")


def test_a_page_that_omits_exit_is_let_out_by_the_sites_prompt_or_command(guide):
    results = guide.follow(
        console(f"$ {LOAD}\n$ srun --pty bash\n$ apptainer shell {IMAGE}\nApptainer> {IS_INSIDE}"),
        console(f'$ test -z "$APPTAINER_NAME" -a -n "$SLURM_JOB_ID"\n$ apptainer shell {IMAGE}\n$ {IS_INSIDE}'),
        block(f'apptainer exec {IMAGE} true\ntest -z "$APPTAINER_NAME"\nexit\ntest -z "$SLURM_JOB_ID"'),
    )
    assert_passes(results)


@pytest.mark.parametrize("infer", [False, True])
@pytest.mark.parametrize(
    "opener",
    [
        block("apptainer shell my_image.sif"),
        block(f"apptainer shell {IMAGE}", 'skip="too large"'),
        block(f"apptainer shell --shell /bin/zsh {IMAGE}"),
        block("singularity_wrapper shell"),
    ],
    ids=["own image", "skipped", "zsh", "wrapper"],
)
def test_what_is_meant_for_a_container_that_did_not_open_is_not_typed_outside(guide, opener, infer):
    guide.site(infer=infer)
    results = guide.follow(
        block(f"{LOAD}\nkept=1"),
        opener,
        block("touch typed"),
        console("Apptainer> touch typed\nApptainer> exit"),
        block("test ! -e typed -a $kept = 1"),
    )
    assert results.statuses == ["passed", *["unchecked"] * 3, "passed"], results.messages


def test_an_isolated_folder_is_bound_and_may_hold_the_cache(guide):
    guide.site(isolate=["/scratch/$USER"])
    results = guide.follow(
        block(f"{LOAD}\nS=/scratch/$USER\nAPPTAINER_CACHEDIR=$S/cache apptainer cache list\ntest -d $S/cache"),
        console(f"$ apptainer exec -B $S:$S {IMAGE} bash\nSingularity> touch /scratch/$USER/a\n$ test -e $S/a"),
    )
    assert_passes(results)


def test_a_missing_image_of_the_sites_fails(guide):
    assert_fails_at(guide, guide.follow(block(f"{LOAD}\napptainer shell /apps/images/gone.sif")), "gone.sif")


def test_pythons_prompt_is_the_containers(guide):
    check = "assert 'Rehearsal' in open('/etc/os-release').read()"
    results = guide.follow(
        console(f"$ {LOAD}\n$ apptainer exec -e {IMAGE} python3\n>>> {check}\n>>> exit()"),
        block(f"apptainer exec {IMAGE} python3\n{check}\n1 / 0"),
    )
    assert_fails_at(guide, results, "1 / 0")


def test_a_sandbox_is_changed_from_its_prompt_and_the_guard_knows_the_binds(guide):
    results = guide.follow(
        block(f"{LOAD}\napptainer build --sandbox box {IMAGE}\nmkdir data"),
        console("$ apptainer shell --fakeroot --writable -B data:/mnt box\nApptainer> mkdir /opt/tool"),
        console("Apptainer> cd /mnt && touch result"),
        console("$ test -d box/opt/tool -a -e data/result\n$ rm box/usr/bin/bash"),
        block("apptainer shell box\ntrue\nexit"),
        console(f"$ apptainer shell -B /scratch/$USER:/srv {IMAGE}\nApptainer> touch /srv/stray"),
    )
    assert results.statuses == [*["passed"] * 4, "unchecked", "error"], results.messages
    assert "no bash" in results[4].message and results[5].reason == "outside"


@pytest.mark.parametrize(
    "command",
    [
        f"apptainer exec {IMAGE} bash inner.sh",
        f"srun -n 2 apptainer exec --cleanenv --contain -B .:/mnt {IMAGE} /mnt/inner.sh",
        f"mpirun -np 2 singularity run -e {IMAGE} sh inner.sh",
    ],
)
def test_a_script_that_fails_midway_in_a_container_fails_the_job_at_its_line(guide, command):
    results = guide.follow(
        job("#SBATCH -n 2", "module load apptainer openmpi", command),
        block("#!/bin/bash\ncat absent\necho done", title="inner.sh"),
        block("chmod +x inner.sh\nsbatch job.sh"),
    )
    assert_fails_at(guide, results, "cat absent")
    assert results[-1].jobs[0].state == "COMPLETED"


def test_a_script_that_the_container_cannot_see_is_not_run_from_our_copy(guide):
    results = guide.follow(block("true", title="inner.sh"), block(f"{LOAD}\napptainer exec -c {IMAGE} bash inner.sh"))
    assert_fails_at(guide, results, "bash inner.sh")


@pytest.mark.parametrize(
    ("start", "end"),
    [("sh -c '", "'"), ('bash -lc "', '"'), ("bash <<EOF", "EOF"), ("sh <<'EOF'", "EOF")],
)
def test_text_that_is_handed_to_the_containers_shell_fails_at_its_line(guide, start, end):
    def inline(*lines):
        return block("\n".join([f"apptainer exec -e {IMAGE} {start}", *lines, "echo done", end]))

    results = guide.follow(block(LOAD), inline("cat maybe || true", "[ -e maybe ] && cat maybe"), inline("cat absent"))
    assert_fails_at(guide, results, "cat absent")


def test_so_does_text_that_a_runscript_expands_first(guide):
    runscript = """for word; do words="$words \\"$word\\""; done; eval "set -- $words"; exec "$@\""""
    results = guide.follow(
        block(f"Bootstrap: localimage\nFrom: {IMAGE}\n%runscript\n{runscript}", label="text", title="own.def"),
        block(f"{LOAD}\napptainer build --sandbox own own.def\napptainer run own bash -c 'true; echo well'"),
        block("apptainer run own bash -c 'true\ncat absent\necho done'"),
    )
    assert_fails_at(guide, results, "cat absent")


def test_an_instance_is_joined_and_ends_with_the_page(guide, remote):
    results = guide.follow(
        block(f"{LOAD}\napptainer instance start {IMAGE} service"),
        console("$ apptainer shell instance://service\nApptainer> touch ~/made\nApptainer> exit\n$ test -e made"),
    )
    assert_passes(results)
    assert remote.sh("ps -eo args | grep '[A]pptainer instance'", check=False) == ""


def test_a_confined_page_runs_containers_and_they_cannot_write_outside(guide, remote):
    guide.site(confine=True)
    results = guide.follow(
        job(LOAD, f"srun apptainer exec {IMAGE} touch in-job"),
        console(f"$ {LOAD}\n$ apptainer shell {IMAGE}\nApptainer> touch at-prompt\nApptainer> exit\n$ sbatch job.sh"),
        block("ls in-job at-prompt"),
        block(f"apptainer exec -B /scratch {IMAGE} touch /scratch/$USER/stray"),
    )
    assert results.statuses == ["passed", "passed", "passed", "error"], results.messages
    assert results[-1].reason == "confined" and "unconfined" not in str(results)
    assert remote.sh("ls /scratch/$USER/stray", check=False) == ""


def test_landlock_is_blamed_for_the_container_that_it_stops(guide):
    guide.site(confine="landlock")
    [result] = guide.follow(block(f"{LOAD}\napptainer exec {IMAGE} true"))
    assert (result.status, result.reason) == ("error", "confined"), result.message


@pytest.mark.parametrize(("before", "status"), [("true", "unchecked"), ("apptainer build --help >/dev/null", "failed")])
def test_an_image_that_the_page_cannot_have_made_is_the_readers(guide, before, status):
    guide.site(infer=True)
    [result] = guide.follow(block(f"{LOAD}\n{before}\napptainer exec container.sif ls"))
    assert result.status == status, result.message


def test_commands_that_are_piped_to_its_shell_do_not_pass_unwatched(guide):
    [result] = guide.follow(block(f"{LOAD}\necho 'cat absent; true' | apptainer exec {IMAGE} bash"))
    assert result.status == "unchecked" and "piped" in result.message, result.message
