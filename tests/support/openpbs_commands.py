"""A stand-in for OpenPBS's commands, which runs jobs on this machine: `openpbs_commands.py FOLDER COMMAND ARGUMENT...`.

FOLDER holds the server's state and the account's "real" home. The queues and the node are those of the recorded site.
tests/schedulers/test_pbs_stand_in.py holds its answers to the recordings. It shares no code with guidecheck.
"""

# It starts anew for each command, and its paths are the texts that PBS prints, so it does without pathlib.
# ruff: noqa: PTH101, PTH103, PTH107, PTH109, PTH110, PTH118, PTH119, PTH123
import fcntl
import getopt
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

TOP, COMMAND, *ARGUMENTS = sys.argv[1:]
HOME, USER = f"{TOP}/home", "ada"
with open(f"{TOP}/site.json") as file:
    SITE = json.load(file)
OVER = ("F", "X")
RESOURCES = {"walltime", "select", "place", "nodes", "ncpus", "mem", "ngpus", "mpiprocs", "ompthreads"}


def fail(status, text):
    print(f"{COMMAND}: {text}", file=sys.stderr)
    sys.exit(status)


@contextmanager
def server():
    """Gives the jobs by id, and saves them afterwards. qstat does not show a key that begins with _."""
    with open(f"{TOP}/jobs.json", "r+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        jobs = json.load(file)
        try:
            yield jobs
        finally:
            size = file.tell()
            file.seek(0)
            file.write(json.dumps(jobs).ljust(size))


def is_known(job):
    return not job.get("_purged") and (SITE["history"] or job["job_state"] != "F")


def full(name):
    if not re.fullmatch(r"\d+(\[\d*\])?(\.head)?", name):
        fail(1, f"illegally formed job identifier: {name}")
    return name.removesuffix(".head") + ".head"


def subjobs(jobs, name):
    return [each for each in jobs if jobs[each].get("_array") == name]


def seconds(text):
    if not re.fullmatch(r"\d+(:\d+){0,2}", text):
        fail(166, "Illegal attribute or resource value Resource_List.walltime")
    return sum(int(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))


def admits(queue, resources):
    for name, read in (("walltime", seconds), ("ncpus", int)):
        least, most = (queue.get(f"resources_{end}.{name}") for end in ("min", "max"))
        asked = read(resources[name]) if name in resources else None
        if asked is not None and ((least and asked < read(least)) or (most and asked > read(most))):
            return False
    return True


def read_request():
    """Returns the options, the resources, the attributes of -W, the script, and the operands."""
    letters = "a:A:c:C:e:fhIj:J:k:l:m:M:N:o:p:q:r:R:S:u:v:VW:XzP:"
    try:
        typed, operands = getopt.getopt(ARGUMENTS, letters)
        script, written = None, []
        if "--" not in ARGUMENTS:
            if operands[1:]:
                fail(2, "usage")
            if operands and not os.path.exists(operands[0]):
                fail(1, "script file:: No such file or directory")
            with open(operands[0] if operands else 0) as file:
                script = file.read()
            for line in script.replace("\\\n", "").split("\n"):
                if line.lstrip().startswith("#PBS"):
                    found, strays = getopt.getopt(shlex.split(line.lstrip()[4:]), letters)
                    written += found
                    if strays:
                        fail(1, f"directive error: {' '.join(shlex.split(line.lstrip()[4:]))}")
                elif line.strip() and not line.lstrip().startswith("#"):
                    break
    except getopt.GetoptError as error:
        fail(2, f"invalid option -- '{error.opt}'")
    lists = [[value for flag, value in each if flag == "-l"] for each in (written, typed)]
    resources = dict(each.partition("=")[::2] for text in (*lists[0][::-1], *lists[1]) for each in text.split(","))
    more = dict(value.partition("=")[::2] for flag, value in (*written, *typed) if flag == "-W")
    return {flag[1]: value for flag, value in (*written, *typed)}, resources, more, script, operands


def queue_for(options, resources):
    name = options.get("q", "workq").removesuffix("@head")
    if not re.fullmatch("n|[abe]+", options.get("m", "a")):
        fail(2, "illegal -m value")
    if "walltime" in resources:
        seconds(resources["walltime"])
    for each in resources.keys() - RESOURCES:
        fail(187, f"Unknown resource Resource_List.{each}")
    if not (queue := SITE["queues"].get(name)):
        fail(170, "Unknown queue")
    if queue["enabled"] != "True":
        fail(173, "Queue is not enabled")
    if "acl_users" in queue or "from_route_only" in queue:
        fail(159, "Unauthorized Request" if "acl_users" in queue else "Access to queue is denied")
    if "select" in resources:
        chunks = re.findall(r"(?:^|\+)(\d*)[^+]*?ncpus=(\d+)", resources["select"])
        resources["ncpus"] = str(sum(int(count or 1) * int(each) for count, each in chunks) or 1)
    if "resources_default.walltime" in queue:
        resources.setdefault("walltime", queue["resources_default.walltime"])
    if not admits(queue, resources):
        fail(188, "Job violates queue and/or server resource limits")
    return name


def qsub():
    options, resources, more, script, operands = read_request()
    queue = queue_for(options, resources)
    variables = {"PBS_O_HOME": os.environ["HOME"], "PBS_O_WORKDIR": os.getcwd()}
    for name, equals, value in (each.partition("=") for each in options.get("v", "").split(",") if each):
        if not equals and name not in os.environ:
            fail(1, "cannot send environment with the job")
        variables[name] = value if equals else os.environ[name]
    variables |= {name: value for name, value in os.environ.items() if "V" in options and name not in variables}
    variables |= {"PBS_O_QUEUE": queue, "PBS_O_HOST": "head"}
    title = options.get("N") or (os.path.basename(operands[0]) if operands and script is not None else "STDIN")
    with server() as jobs:
        if sum(each["job_state"] not in OVER for each in jobs.values()) >= SITE["most_jobs"]:
            fail(38, "would exceed complex's per-user limit")
        number = 1 + len(jobs)
        name = f"{number}{'[]' * ('J' in options)}.head"
        job = {"Job_Name": title, "Job_Owner": f"{SITE['user']}@head", "job_state": "Q", "queue": queue}
        for letter, key in (("e", "Error_Path"), ("o", "Output_Path")):
            default = f"{title}.{letter}{number}{'.^array_index^' * ('J' in options)}"
            job[key] = f"head:{os.path.join(os.getcwd(), options.get(letter, default))}"
        job |= {"Hold_Types": "n", "Join_Path": options.get("j", "n"), "Keep_Files": options.get("k", "n")}
        job |= {f"Resource_List.{key}": value for key, value in resources.items()}
        job |= {key: more[key] for key in ("stagein", "stageout") if key in more} | {"substate": "10"}
        job["Variable_List"] = ",".join(f"{key}={value}".replace(",", "\\,") for key, value in variables.items())
        if "depend" in more:
            kind, _, parent = more["depend"].partition(":")
            job |= {"depend": f"{kind}:{full(parent)}@head", "job_state": "H", "Hold_Types": "s", "substate": "22"}
        job |= {"job_state": "H", "Hold_Types": "u"} if "h" in options else {}
        job |= {"_variables": variables, "_script": script, "_program": operands, "_options": options, "_more": more}
        if array := re.fullmatch(r"(\d+)-(\d+)(?:%\d+)?", options.get("J", "")):
            job["_indices"] = list(range(int(array[1]), int(array[2]) + 1))
            jobs[name] = job
            jobs |= {f"{number}[{index}].head": {**job, "_array": name} for index in job["_indices"]}
        jobs[name] = job
    if "z" not in options:
        print(name, flush=True)
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    argv = [sys.executable, "-IS", __file__, TOP, "supervise", name]
    if "h" not in options:
        started = subprocess.Popen(argv, env={}, cwd="/", start_new_session=True, **streams)
        if more.get("block") == "true":
            started.wait()
            with server() as jobs:
                sys.exit(int(jobs[name].get("Exit_status", 1)) % 256)


def may_start(jobs, job):
    """Deals with a job that waits, and returns whether it is to start now."""
    resources = {key.partition(".")[2]: value for key, value in job.items() if key.startswith("Resource_List.")}
    if job["queue"] == "route":
        job["queue"] = "inner"
        if not admits(SITE["queues"]["inner"], resources):
            job |= {"job_state": "F", "_purged": True}
    if job["Hold_Types"] == "s" and job["job_state"] == "H":
        kind, _, name = job["depend"].removesuffix("@head").partition(":")
        parent = jobs.get(name)
        if not parent or parent["job_state"] == "F":
            is_met = parent and kind in ("afterany", "afterok" if parent.get("Exit_status") == "0" else "afternotok")
            job |= {"job_state": "Q", "Hold_Types": "n"} if is_met else {"job_state": "F", "substate": "92"}
    if int(resources.get("ncpus", 1)) > 32:
        job["comment"] = f"Can Never Run: Insufficient amount of resource: ncpus (R: {resources['ncpus']} A: 32 T: 32)"
        return False
    if "stagein" in job and job["job_state"] == "Q" and not os.path.exists(job["stagein"].partition(":")[2]):
        job |= {"job_state": "W", "substate": "37"}
    return job["job_state"] == "Q"


def supervise():
    (name,) = ARGUMENTS
    while True:
        with server() as jobs:
            if jobs[name]["job_state"] in (*OVER, "W") or jobs[name]["Hold_Types"] == "u":
                return
            if may_start(jobs, jobs[name]):
                parts = subjobs(jobs, name)
                jobs[name]["job_state"] = "B" if parts else "R"
                break
            if "comment" in jobs[name]:
                return
        time.sleep(0.1)
    statuses = [run(each) for each in parts or [name]]
    with server() as jobs:
        if parts:
            substate = "91" if jobs[name].get("_deleted") else "93" if any(statuses) else "92"
            jobs[name] |= {"job_state": "F", "substate": substate, "Stageout_status": "1"}
            jobs[name]["Exit_status"] = str(int(substate != "92"))
            for each in parts:
                # One that never ran shows its array's attributes.
                jobs[each] = {**jobs[each if "exec_host" in jobs[each] else name], "job_state": "F", "_array": name}


def run(name):
    with server() as jobs:
        job = jobs[name]
        if job["job_state"] in OVER:
            return 0
        options, index = job["_options"], re.findall(r"\[(\d+)\]", name)
        folder = f"{HOME}/pbs.{name}.x8z" if job["_more"].get("sandbox") == "PRIVATE" else HOME
        os.makedirs(folder, exist_ok=True)
        if "stagein" in job:
            shutil.copy(job["stagein"].partition(":")[2], os.path.join(folder, job["stagein"].partition("@")[0]))
        own = {"HOME": HOME, "PBS_JOBID": name, "PBS_JOBNAME": job["Job_Name"], "PBS_JOBDIR": folder}
        own |= {"PATH": f"{TOP}/bin:/usr/bin:/bin", "PBS_QUEUE": job["queue"], "PBS_ARRAY_INDEX": "".join(index)}
        spool = {letter: f"{TOP}/{name}.{end}" for letter, end in (("o", "OU"), ("e", "ER"))}
        argv = job["_program"]
        if job["_script"] is not None:
            with open(script := f"{TOP}/{name}.SC", "w") as file:
                file.write(job["_script"])
            os.chmod(script, 0o755)
            argv = [options.get("S", "/bin/bash"), "-c", f"{shlex.quote(script)}; exit $?"]
        process, began = None, time.time()
        with open(spool["o"], "w") as out, open(spool["e"], "w") as err, suppress(FileNotFoundError):
            streams = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": out if options.get("j") == "oe" else err}
            process = subprocess.Popen(argv, cwd=folder, env=job["_variables"] | own, process_group=0, **streams)
        job |= {"job_state": "R", "exec_host": "head/0", "substate": "42", "_pid": process and process.pid}
        job["_began"] = began
        job |= {key: job[key].replace("^array_index^", "".join(index)) for key in ("Output_Path", "Error_Path")}
    try:
        status = process.wait(seconds(job.get("Resource_List.walltime", "600"))) if process else 254
        status = 256 - status if status < 0 else status
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        status, limit = -29, seconds(job["Resource_List.walltime"])
        with open(spool["e"], "a") as err:
            print(f"=>> PBS: job killed: walltime {limit + 1} exceeded limit {limit}", file=err)
    ending = {"Stageout_status": "1"}
    for letter, key in (("o", "Output_Path"), ("e", "Error_Path"))[: 1 if options.get("j") == "oe" else 2]:
        path = job[key].removeprefix("head:")
        if re.fullmatch("[oe]+", job["Keep_Files"]) and letter in job["Keep_Files"]:
            path, ending = f"{HOME}/{job['Job_Name']}.{letter}{name.partition('.')[0]}", {}
        try:
            shutil.copyfile(spool[letter], path + os.path.basename(spool[letter]) if path.endswith("/") else path)
        except OSError:
            ending = {"Stageout_status": "0"}
            break
    for key in {"stagein", "stageout"} & job.keys():
        with suppress(OSError):
            local = os.path.join(folder, job[key].partition("@")[0])
            shutil.move(local, job[key].partition(":")[2]) if key == "stageout" else os.remove(local)
    if folder != HOME:
        shutil.rmtree(folder)
    with server() as jobs:
        substate = "91" if jobs[name].get("_deleted") else "93" if status else "92"
        jobs[name] |= {"job_state": "X" if index else "F", "substate": substate, **ending, "Exit_status": str(status)}
        jobs[name]["_ended"] = time.time()
    return status


def each_job(names, finished, reaches_history=False):
    """Yields the jobs that a command may deal with, and ends as PBS does if there are others."""
    status = 0
    with server() as jobs:
        for name in map(full, names):
            if name not in jobs or not is_known(jobs[name]):
                status = 153
                print(f"{COMMAND}: Unknown Job Id {name}", file=sys.stderr)
            elif jobs[name]["job_state"] == "F" and not reaches_history:
                status = 35
                print(f"{COMMAND}: {finished.format(name)}", file=sys.stderr)
            else:
                yield jobs, name
    sys.exit(status)


def shown(name, job):
    if job.get("_array") and job["job_state"] == "X" and not SITE["history"]:
        job = {key: job[key] for key in job if key not in ("exec_host", "Exit_status", "Stageout_status", "_began")}
    used = int(job.get("_ended", time.time()) - job["_began"]) if "_began" in job else None
    lines = [] if used is None else [f"    resources_used.walltime = 00:{used // 60:02}:{used % 60:02}"]
    lines += [f"    {key} = {value}" for key, value in job.items() if key[0] != "_"]
    wrapped = ("\n\t".join(line[at : at + 78] for at in range(0, len(line), 78)) for line in lines)
    return "\n".join([f"Job Id: {name}", *wrapped, ""])


def qstat():
    if (recorded := SITE["answers"].get(" ".join(["qstat", *ARGUMENTS]))) is not None:
        print(recorded, end="")
        return
    options, names = getopt.getopt(ARGUMENTS, "ftxQu:")
    flags = {flag[1] for flag, _ in options}
    if "Q" in flags:
        fail(170, f"Unknown queue {names[0]}")
    if "x" in flags and not SITE["history"]:
        fail(0, f"PBS is not configured to maintain job history {' '.join(names)}")
    finished = "{} Job has finished, use -x or -H to obtain historical job information"
    for jobs, name in each_job(names, finished, "x" in flags):
        for each in [name, *(subjobs(jobs, name) if "t" in flags else [])]:
            job = jobs[each]
            row = f"{each} {job['Job_Name']} {USER} 0 {job['job_state']} {job['queue']}"
            print(shown(each, job) if "f" in flags else row)


def qselect():
    options = dict(getopt.getopt(ARGUMENTS, "xu:N:s:")[0])
    if "-x" in options and not SITE["history"]:
        fail(0, "PBS is not configured to maintain job history")
    with server() as jobs:
        for name, job in jobs.items():
            is_listed = is_known(job) and "_array" not in job and (job["job_state"] != "F" or "-x" in options)
            wanted = (options.get("-N", job["Job_Name"]), options.get("-s", job["job_state"]))
            if is_listed and wanted == (job["Job_Name"], job["job_state"]):
                print(name)


def qdel():
    options, names = getopt.getopt(ARGUMENTS, "xW:")
    purges = ("-x", "") in options
    for jobs, name in each_job(names, "Job has finished {}", purges):
        for each in [name, *subjobs(jobs, name)]:
            job = jobs[each]
            job["_purged"] = purges
            # As when qdel comes just as the job starts.
            is_late = job["Job_Name"] == SITE["deleted_late"]
            if job["job_state"] == "R":
                job["_deleted"] = not is_late
                with suppress(ProcessLookupError, KeyError):
                    os.killpg(job["_pid"], signal.SIGKILL if is_late else signal.SIGTERM)
            elif job["job_state"] == "B":
                job["_deleted"] = True
            elif job["job_state"] not in OVER:
                is_begun = "_array" in job and jobs[job["_array"]]["job_state"] == "B"
                job |= {"job_state": "X" if is_begun else "F", "substate": "91"}


def change():
    options, names = getopt.getopt(ARGUMENTS, "N:l:m:h:")
    for jobs, name in each_job(names, "Job has finished"):
        job = jobs[name]
        job["Job_Name"] = dict(options).get("-N", job["Job_Name"])
        if COMMAND == "qhold":
            job |= {"Hold_Types": "u", "job_state": "H" if job["job_state"] == "Q" else job["job_state"]}
        elif COMMAND == "qrls" and job["job_state"] == "H":
            job |= {"Hold_Types": "n", "job_state": "Q"}
            streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
            argv = [sys.executable, "-IS", __file__, TOP, "supervise", name]
            subprocess.Popen(argv, env={}, cwd="/", start_new_session=True, **streams)


def pbsdsh():
    program = getopt.getopt(ARGUMENTS, "c:n:sv")[1]
    environment = {name: os.environ[name] for name in ("PATH", "PBS_JOBID")} | {"HOME": HOME, "PBS_JOBDIR": HOME}
    if status := subprocess.call(program, cwd=HOME, env=environment):
        fail(0, f"task 0x00000000 exit status {status}")


def pbsnodes():
    print(SITE["answers"]["pbsnodes -a"], end="")


globals().get(COMMAND, change)()
