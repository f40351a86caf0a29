from support.processes import family, is_alive, on_terminal


def test_it_logs_in_to_a_rehearsal_that_ends_with_the_login(local_guide):
    local_guide.site(connect="rehearsal")
    with on_terminal(local_guide.root, "guidecheck", "shell", "--site=demo") as terminal:
        terminal.expect("This is a rehearsal")
        terminal.expect("login01")
        terminal.type("sh -c 'echo $((6 * 7))-begun; exec sleep 300'\n")
        terminal.expect("42-begun")
        terminal.type("\x03")
        terminal.expect("^C")
        terminal.type("echo $(srun printenv SLURMD_NODENAME)-answered\n")
        terminal.expect("node01-answered")
        started = family(terminal.process.pid)
        terminal.type("false\nexit\n")
        assert terminal.process.wait(60) == 0
    assert started and not any(map(is_alive, started))
