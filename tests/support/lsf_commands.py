"""A stand-in for LSF's commands, which runs jobs on this machine: `lsf_commands.py FOLDER COMMAND ARGUMENT...`.

No real LSF was seen. Each text is marked DOCUMENTED, if IBM's manuals for 10.1 show or describe it, or REMEMBERED.
FOLDER holds the jobs, lsf.conf, the mail that was sent and the account's "real" home.
It shares no code with guidecheck.
"""

import fcntl
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

TOP, COMMAND, ARGUMENTS = Path(sys.argv[1]), sys.argv[2], sys.argv[3:]
FLAGS = {"B", "H", "I", "Ip", "Is", "K", "N", "Ne", "r", "x"}
VALUED = {"cwd", "e", "env", "eo", "f", "gpu", "J", "Jd", "L", "M", "m", "n", "nnodes", "o", "oo", "P", "q", "R", "u"}
VALUED |= {"W", "w", "novel"}  # The last stands for an option of a later release.
#: Each queue's state, default and longest run limit, and most tasks.
QUEUES = {"normal": ("Open:Active", 30, 600, 64), "short": ("Open:Active", 0, 10, 4), "night": ("Open:Inact", 0, 0, 0)}
OVER = ("DONE", "EXIT")
# DOCUMENTED: the keywords and their sentences. REMEMBERED: that exit_reason joins them with a colon.
OWNER = "TERM_OWNER: job killed by owner"
NO_FOLDER = "TERM_CWD_NOTEXIST: current working directory is not accessible or does not exist on the execution host"
# DOCUMENTED: the columns of bhosts. REMEMBERED: those of bhosts -gpu.
HOSTS = """HOST_NAME          STATUS          JL/U    MAX  NJOBS    RUN  SSUSP  USUSP    RSV
hostA              ok              -      8      0      0      0      0      0
hostB              ok              -      8      0      0      0      0      0"""
GPUS = """HOST_NAME              ID           MODEL     MUSED      MRSV  NJOBS    RUN   SUSP    RSV
hostB                   0       TeslaV100        0M        0M      0      0      0      0
                        1       TeslaV100        0M        0M      0      0      0      0"""


def fail(text):
    """REMEMBERED: every refusal's words, and the status 255."""
    print(text, file=sys.stderr)
    sys.exit(255)


@contextmanager
def server():
    """Gives the list of tasks, and saves it afterwards."""
    with (TOP / "jobs.json").open("r+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        tasks = json.load(file)
        yield tasks
        # One write, which covers the old text, so that the file stays whole if this process is killed.
        size = file.tell()
        file.seek(0)
        file.write(json.dumps(tasks).ljust(size))


def parse(words):
    options = {}
    while words and words[0].startswith("-"):
        name = words.pop(0)[1:]
        if name not in FLAGS | VALUED:
            fail(f"bsub: illegal option -- {name}\nUsage: bsub [options] command [arguments]")
        options[name] = words.pop(0) if name in VALUED else ""
    return options, words


def read_request():
    """DOCUMENTED: directives count on standard input, the line overrides them, and a named script needs a setting."""
    typed, command = parse(list(ARGUMENTS))
    text = ""
    if not command:
        text = sys.stdin.read()
    elif "PARSE_SCRIPT=Y" in (TOP / "lsf.conf").read_text() and command[0].endswith(".sh"):
        text = Path(command[0]).read_text()
    words = [word for line in text.split("\n") if line.startswith("#BSUB") for word in shlex.split(line[5:], True)]
    return parse(words)[0] | typed, text or " ".join(command)


def check(options, queue, tasks):
    if queue not in QUEUES:
        fail(f"{queue}: No such queue. Job not submitted.")
    if not re.fullmatch(r"(\d+:)?\d+", limit := options.get("W", "0")):
        fail(f"{limit}: Bad RUNLIMIT specification. Job not submitted.")
    hours, _, minutes = limit.rpartition(":")
    if 0 < QUEUES[queue][2] < int(hours or 0) * 60 + int(minutes):
        fail("RUNLIMIT: Cannot exceed queue's hard limit(s). Job not submitted.")
    if 0 < QUEUES[queue][3] < int(options.get("n", 1)):
        fail("Too many tasks requested. Job not submitted.")
    if "w" in options and not awaited(options, tasks):
        fail(f"{options['w']}: No matching job found. Job not submitted.")


def awaited(options, tasks):
    name = re.sub(r"""done\(|[)"']""", "", options.get("w", ""))
    return [task for task in tasks if name and name in (task["jobid"], task["job_name"])]


def bsub():
    options, script = read_request()
    queue, is_attached = options.get("q", "normal"), bool({"I", "Ip", "Is"} & options.keys())
    array = re.search(r"\[(\d+)-(\d+)\]", options.get("J", ""))
    with server() as tasks:
        check(options, queue, tasks)
        job = str(int(tasks[-1]["jobid"]) + 1 if tasks else 101)
        places = []
        for index in range(int(array[1]), int(array[2]) + 1) if array else [0]:
            places.append(len(tasks))
            task = {"jobid": job, "jobindex": str(index), "stat": "PSUSP" if "H" in options else "PEND"}
            task |= {"job_name": options.get("J", script).partition("[")[0], "queue": queue, "options": options}
            tasks.append(task | {"job_description": options.get("Jd"), "sub_cwd": str(Path.cwd())})
    # DOCUMENTED: these lines.
    print(f"Job <{job}> is submitted to {'' if 'q' in options else 'default '}queue <{queue}>.", flush=True)
    if is_attached or "K" in options:
        print("<<Waiting for dispatch ...>>", file=sys.stderr, flush=True)
        status = run(places[0], script, is_attached)
        print("<<Job is finished>>\n" * ("K" in options), end="", file=sys.stderr)
        sys.exit(status)
    if not os.fork():
        os.setsid()
        nothing = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):
            os.dup2(nothing, stream)
        os.closerange(3, 256)
        for place in places:
            run(place, script, False)


def dispatch(place):
    """Wait until the task may start, and return it. Return None if it is killed first."""
    for _ in range(1200):
        with server() as tasks:
            task = tasks[place]
            before = {each["stat"] for each in awaited(task["options"], tasks[:place])}
            if task["stat"] in OVER:
                break
            if "EXIT" in before:
                task["pend_reason"] = "Dependency condition invalid or never satisfied;"  # REMEMBERED
            elif task["stat"] == "PEND" and before <= {"DONE"} and QUEUES[task["queue"]][0] == "Open:Active":
                task |= {"stat": "RUN", "began": time.time(), "first_host": task["options"].get("m", "hostA")}
                return task
        time.sleep(0.1)
    return None


def run(place, script, is_attached):
    """DOCUMENTED: the job gets the caller's folder and variables but not HOME, and sh runs a script without #!."""
    if not (task := dispatch(place)):
        return 126
    options, spool = task["options"], TOP / f"home/.lsbatch/{place}"
    folder = Path(options.get("cwd", "."))
    variables = {"PATH": f"{TOP}/bin:/usr/bin:/bin"} if options.get("env") == "none" else dict(os.environ)
    variables |= {"HOME": str(TOP / "home"), "LSB_JOBID": task["jobid"], "LSB_JOBINDEX": task["jobindex"]}
    ending = {"exit_code": "2", "exit_reason": NO_FOLDER}
    spool.write_text(script)
    spool.chmod(0o755)
    out, err = spool.with_suffix(".out"), spool.with_suffix(".err")
    if folder.is_dir() or variables.get("LSB_EXIT_IF_CWD_NOTEXIST") != "Y":
        with out.open("w") as output, err.open("w") as errors:
            errors = errors if {"e", "eo"} & options.keys() else output
            streams = {} if is_attached else {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": errors}
            argv = [spool] if script.startswith("#!") else ["/bin/sh", spool]
            cwd = folder if folder.is_dir() else "/tmp"
            process = subprocess.Popen(argv, cwd=cwd, env=variables, start_new_session=True, **streams)
        with server() as tasks:
            tasks[place]["pid"] = process.pid
        status = process.wait()
        ending = {"exit_code": str(status if status > 0 else 128 - status) if status else None}
        if not is_attached:
            deliver(task, folder, script, out.read_text(), err.read_text())
    with server() as tasks:
        # A test may have the next job end as the site would end it.
        with suppress(FileNotFoundError):
            ending = json.loads((TOP / "ending.json").read_text())
        tasks[place] |= {"stat": "EXIT" if ending.get("exit_code") else "DONE", "ended": time.time(), **ending}
    return int(ending.get("exit_code") or 0)


def deliver(task, folder, script, output, errors):
    """DOCUMENTED: -o appends, with a report; without it, mail is sent. REMEMBERED: the report's words."""
    options = task["options"]
    report = f"Subject: Job {task['jobid']}: <{task['job_name']}>\n# LSBATCH: User input\n{script}\n"
    report += f"The output (if any) follows:\n\n{output}"
    for name, text in (("o", report), ("oo", report), ("e", errors), ("eo", errors)):
        if name in options:
            path = options[name].replace("%J", task["jobid"]).replace("%I", task["jobindex"])
            with suppress(OSError), (folder / path).open("w" if name[1:] else "a") as file:
                file.write(text)
    if {"B", "N", "Ne"} & options.keys() or not {"o", "oo"} & options.keys():
        (TOP / "mail").write_text(report)
    if copy := re.fullmatch(r"(\S+) < (\S+)", options.get("f", "")):
        shutil.copy(folder / copy[2], copy[1])


def bjobs():
    """DOCUMENTED: -o, -noheader, the delimiter and the default columns. REMEMBERED: `-` and `9 second(s)`."""
    values = dict(zip(ARGUMENTS, [*ARGUMENTS[1:], ""], strict=False))
    named = [word for word in ARGUMENTS if word.isdecimal()]
    with server() as tasks:
        shown = [task for task in tasks if task["jobid"] in named or not named]
    shown = [task for task in shown if "-a" in values or named or task["stat"] not in OVER]
    shown = [task for task in shown if values.get("-J", task["job_name"]) == task["job_name"]]
    if not shown:
        print("No job found" if "-a" in values else "No unfinished job found", file=sys.stderr)
    fields, _, delimiter = values.get("-o", "jobid stat queue").partition(" delimiter=")
    if shown and "-noheader" not in values:
        print(fields.upper())
    for task in shown:
        now = time.time()
        task["run_time"] = f"{int(task.get('ended', now) - task.get('began', now))} second(s)"
        print((delimiter.strip("'") or " ").join(task.get(name) or "-" for name in fields.split()))


def control():
    """DOCUMENTED: 0 is every job, and the three reports."""
    named = ARGUMENTS[-1:] if COMMAND == "bmod" else [word for word in ARGUMENTS if word.isdecimal()]
    with server() as tasks:
        chosen = [task for task in tasks if task["jobid"] in named or "0" in named]
        unfinished = [task for task in chosen if task["stat"] not in OVER]
        for task in unfinished:
            if COMMAND == "bkill":
                task["exit_reason"] = OWNER
                if "pid" not in task:
                    task["stat"] = "EXIT"
                with suppress(KeyError, ProcessLookupError):
                    os.killpg(task["pid"], signal.SIGKILL)
            elif COMMAND == "bmod":
                task["options"] |= parse(ARGUMENTS[:-1])[0]
            elif task["stat"] in ("PEND", "PSUSP"):
                task["stat"] = "PSUSP" if COMMAND == "bstop" else "PEND"
            verb = {"bkill": "terminated", "bstop": "stopped", "bresume": "resumed", "bmod": "changed"}[COMMAND]
            print(f"Job <{task['jobid']}> is being {verb}")
    if not unfinished:
        fail(f"Job <{named[0]}>: {'Job has already finished' if chosen else 'No matching job found'}")


def bqueues():
    """DOCUMENTED: the states, and the limits' meaning. REMEMBERED: the layout of -l."""
    for name, (state, default, longest, most) in QUEUES.items():
        print(f"QUEUE: {name}\n  -- Some jobs.{'  This is the default queue.' * (name == 'normal')}\n")
        print(f"PARAMETERS/STATISTICS\nPRIO NICE STATUS          MAX JL/U\n 30   20  {state}       -    -\n")
        print(f"DEFAULT LIMITS:\n RUNLIMIT\n {default:.1f} min of hostA\n\n" * bool(default), end="")
        print(f"MAXIMUM LIMITS:\n RUNLIMIT\n {longest:.1f} min of hostA\n\n TASKLIMIT\n {most}\n" * bool(longest))
        print("USERS: all\nHOSTS:  all\n" + "-" * 79)


if (TOP / "down").exists():
    fail("LSF is down. Please wait ...")
if COMMAND in ("bkill", "bstop", "bresume", "bmod"):
    control()
elif COMMAND in ("bsub", "bjobs", "bqueues"):
    globals()[COMMAND]()
else:
    answers = {"bhosts": GPUS if "-gpu" in ARGUMENTS else HOSTS, "bparams": "\tCLEAN_PERIOD = 3600"}
    print(answers.get(COMMAND, "No matching job found"))
