#!/usr/bin/python3 -IS
"""OpenPBS on one machine. It acts as the program that it is linked as.

`fake_pbs.py FOLDER` makes the links there. Its state is in $FAKE_PBS, where `calls` has a line for
each call, and where `config` may have lines such as nodes=200 to replace what is in DEFAULTS.
There are two queues: workq, the default, and short, which allows ten minutes.
"""

import fcntl
import marshal
import os
import sys
import time

DEFAULTS = {"nodes": 4, "down": 0, "cores": 4, "memory_mb": 8192, "gpus": 0, "kill_delay": 2}
QUEUES = {"workq": 86400, "short": 600}
CHUNK_RESOURCES = {"ncpus", "mem", "vmem", "ngpus", "mpiprocs", "ompthreads", "arch", "model"}
JOB_RESOURCES = {"select", "place", "walltime", "cput", "filesystems"}
PLACES = {"free", "pack", "scatter", "vscatter", "excl", "exclhost", "shared", "group=model"}
BAD_VALUE = ("Illegal attribute or resource value", 15014)
INT, KILL, PIPE, TERM = 2, 9, 13, 15
PROGRAM = os.path.basename(sys.argv[0])
STATE = os.environ.get("FAKE_PBS", "")


def fail(message: str, code: int) -> None:
    print(f"{PROGRAM}: {message}", file=sys.stderr)
    sys.exit(code % 256)


def setting(name: str) -> int:
    with open(f"{STATE}/config", "a+") as file:
        file.seek(0)
        return int(dict(word.split("=") for word in file.read().split()).get(name, DEFAULTS[name]))


def parse(spec: str) -> tuple[dict[str, list[str]], list[str]]:
    """Takes getopt's notation; that module is slow to import."""
    options: dict[str, list[str]] = {}
    words = sys.argv[1:]
    while words and words[0].startswith("-") and (letters := words.pop(0)[1:]) != "-":
        while letters:
            letter, letters, value = letters[0], letters[1:], ""
            if letter not in spec or (letter + ":" in spec and not letters and not words):
                fail(f"invalid option -- '{letter}'\nusage: {PROGRAM} [options]", 2)
            if letter + ":" in spec:
                value, letters = letters or words.pop(0), ""
            options.setdefault(letter, []).append(value)
    return options, words


class Jobs:
    """All jobs by id, locked for the block, and saved after it."""

    def __enter__(self) -> dict[str, dict]:
        self.file = open(f"{STATE}/jobs", "a+b")
        fcntl.flock(self.file, fcntl.LOCK_EX)
        self.file.seek(0)
        self.jobs = marshal.loads(saved) if (saved := self.file.read()) else {}
        return self.jobs

    def __exit__(self, *_: object) -> None:
        self.file.truncate(0)
        self.file.write(marshal.dumps(self.jobs))
        self.file.close()


def clock(seconds: float) -> str:
    return f"{int(seconds) // 3600:02}:{int(seconds) // 60 % 60:02}:{int(seconds) % 60:02}"


def pairs(text: str, separator: str) -> dict[str, str]:
    found, item = {}, ""
    for piece in text.split(separator):
        item += separator + piece if item else piece
        if item and item.count("'") % 2 == 0 and item.count('"') % 2 == 0:
            name, equals, value = item.partition("=")
            found[name], item = value.strip("'\"") if equals else os.environ.get(name, ""), ""
    return found


def resources_of(lists: list[str]) -> dict:
    wide = pairs(",".join(lists), ",")
    select = wide.get("select", "1")
    count, _, rest = select.partition(":") if select[:1].isdigit() else ("1", "", select)
    chunk = pairs(rest, ":")
    for name in sorted(wide.keys() & CHUNK_RESOURCES if "select" in wide else ()):
        fail(f'"-lresource=" cannot be used with "select" or "place", resource is: {name}', 1)
    for name in sorted((wide.keys() - JOB_RESOURCES) | (chunk.keys() - CHUNK_RESOURCES)):
        fail(f"Unknown resource: {name}", 15035)
    place = set(wide.get("place", "free").split(":"))
    memory = chunk.get("mem", "0mb").lower()
    try:
        parts = reversed(wide.get("walltime", "1:00:00").split(":"))
        walltime = sum(int(part) * 60**power for power, part in enumerate(parts))
        megabytes = int(memory[:-2]) * {"kb": 1 / 1024, "mb": 1, "gb": 1024}[memory[-2:]]
        needs = {"cores": int(chunk.get("ncpus", 1)), "gpus": int(chunk.get("ngpus", 0))}
        job = {"count": int(count), "ranks": int(chunk.get("mpiprocs", 1)), "walltime": walltime}
    except (ValueError, KeyError):
        fail(*BAD_VALUE)
    if place - PLACES:
        fail(*BAD_VALUE)
    alone = bool(place & {"excl", "exclhost"})
    return job | {"needs": needs | {"memory_mb": megabytes}, "alone": alone}


def qsub() -> None:
    options, operands = parse("a:A:c:C:e:fhj:k:l:m:M:N:o:p:P:q:r:S:v:VW:")
    last = {letter: values[-1] for letter, values in options.items()}
    for letter, allowed in {"j": "oe eo n", "r": "y n", "m": "n a b e ab ae be abe"}.items():
        if last.get(letter, "n") not in allowed.split():
            fail(f"illegal -{letter} value", 2)
    if len(operands) != 1 or not os.path.isfile(operands[0]):
        fail("script file:: No such file or directory", 1)
    job = resources_of(options.get("l", [])) | {"queue": last.get("q", "workq")}
    if job["queue"] not in QUEUES:
        fail("Unknown queue", 15018)
    if job["walltime"] > QUEUES[job["queue"]]:
        fail("Job violates queue and/or server resource limits", 15036)
    kept = {name: os.environ[name] for name in ("HOME", "USER", "LOGNAME") if name in os.environ}
    job["variables"] = (dict(os.environ) if "V" in last else kept) | pairs(last.get("v", ""), ",")
    job["name"] = last.get("N", os.path.basename(operands[0]))
    job |= {"state": "H" if "h" in last else "Q", "comment": "", "nodes": {}}
    with Jobs() as jobs:
        job_id = f"{len(jobs) + 1}.fake"
        job["output"] = os.path.abspath(last.get("o", f"{job['name']}.o{len(jobs) + 1}"))
        with open(operands[0], "rb") as script, open(f"{STATE}/{job_id}.SC", "wb") as copy:
            copy.write(script.read())
        jobs[job_id] = job
    print(job_id, flush=True)
    schedule()


def tenants(jobs: dict[str, dict], node: str) -> dict[str, dict]:
    return {key: job for key, job in jobs.items() if job["state"] == "R" and node in job["nodes"]}


def place_job(jobs: dict[str, dict], job: dict) -> bool:
    """Each chunk gets a node to itself, as with place=scatter."""
    has = {name: setting(name) for name in DEFAULTS}
    free = {}
    for node in (f"node{n + 1}" for n in range(has["nodes"] - has["down"])):
        others = list(tenants(jobs, node).values())
        everyone = [job, *others]
        if not (others and any(one["alone"] for one in everyone)) and all(
            sum(one["needs"][name] for one in everyone) <= has[name] for name in job["needs"]
        ):
            taken = {gpu for other in others for gpu in other["nodes"][node]}
            free[node] = [n for n in range(has["gpus"]) if n not in taken][: job["needs"]["gpus"]]
    if len(free) >= job["count"]:
        job |= {"state": "R", "nodes": dict(list(free.items())[: job["count"]])}
        job |= {"start": time.time(), "comment": f"Job run at {time.ctime()}"}
        return True
    never = job["count"] > has["nodes"] or any(n > has[name] for name, n in job["needs"].items())
    verdict = "Can Never Run" if never else "Not Running"
    job["comment"] = f"{verdict}: Insufficient amount of resource: ncpus"
    return False


def schedule() -> None:
    with Jobs() as jobs:
        placed = [key for key, job in jobs.items() if job["state"] == "Q" and place_job(jobs, job)]
    for job_id in placed:
        if os.fork() == 0:
            os.setsid()
            for stream in range(3):
                os.dup2(os.open(os.devnull, os.O_RDWR), stream)
            os.closerange(3, 4096)
            try:
                supervise(job_id, jobs[job_id])
            finally:
                with Jobs() as now:
                    now[job_id]["state"] = "F"
                schedule()
                os._exit(0)


def environment_on(node: str, job_id: str, job: dict) -> dict[str, str]:
    cores = str(job["needs"]["cores"])
    gpus = {"CUDA_VISIBLE_DEVICES": ",".join(map(str, job["nodes"][node]))}
    return {
        "PATH": f"{STATE}/node:/usr/local/bin:/usr/bin:/bin",
        **job["variables"],
        **(gpus if job["needs"]["gpus"] else {}),
        "FAKE_PBS": STATE,
        "PBS_ENVIRONMENT": "PBS_BATCH",
        "PBS_JOBID": job_id,
        "PBS_JOBNAME": job["name"],
        "PBS_QUEUE": job["queue"],
        "PBS_NODENUM": str(list(job["nodes"]).index(node)),
        "NCPUS": cores,
        "OMP_NUM_THREADS": cores,
    }


def furnish_nodes() -> None:
    with Jobs():
        if not os.path.isdir(f"{STATE}/node"):
            link_programs(f"{STATE}/node")
            with open(f"{STATE}/node/nproc", "w") as file:
                file.write(f'#!/bin/sh\necho "${{OMP_NUM_THREADS:-{setting("cores")}}}"\n')
            os.chmod(file.name, 0o755)


def supervise(job_id: str, job: dict) -> None:
    """The script leads a process group. It is reaped last, so that no other can get that id."""
    furnish_nodes()
    with open(f"{STATE}/{job_id}.nodes", "w") as file:
        file.writelines(f"{node}\n" * job["ranks"] for node in job["nodes"])
    environment = environment_on(next(iter(job["nodes"])), job_id, job)
    os.chdir(environment["HOME"] if os.path.isdir(environment.get("HOME", "")) else "/")
    output = os.open(job["output"], os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    script = os.posix_spawn(
        "/bin/sh",
        ["sh", f"{STATE}/{job_id}.SC"],
        environment | {"PBS_NODEFILE": file.name},
        file_actions=[(os.POSIX_SPAWN_DUP2, output, 1), (os.POSIX_SPAWN_DUP2, output, 2)],
        setpgroup=0,
        setsigmask=[],
        setsigdef=[INT, PIPE, TERM],
    )
    deadline, delay, warned = job["start"] + job["walltime"], setting("kill_delay"), False
    while not os.waitid(os.P_PID, script, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        is_late = time.time() > deadline
        if warned and is_late:
            break
        if not warned and (is_late or os.path.exists(f"{STATE}/{job_id}.deleted") or gone()):
            if is_late:
                note = f"walltime {job['walltime'] + 1} exceeded limit {job['walltime']}"
                os.write(output, f"=>> PBS: job killed: {note}\n".encode())
            os.killpg(script, TERM)
            deadline, warned = time.time() + delay, True
        time.sleep(0.03)
    while warned and time.time() < deadline and has_members(script):
        time.sleep(0.03)
    os.killpg(script, KILL)
    os.waitpid(script, 0)


def gone() -> bool:
    return not os.path.exists(f"{STATE}/jobs")


def has_members(group: int) -> bool:
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        try:
            if pid != group and os.getpgid(pid) == group:
                return True
        except OSError:
            pass
    return False


def pbsdsh() -> None:
    _, command = parse("")
    if "PBS_ENVIRONMENT" not in os.environ:
        fail("not executing under PBS", 1)
    job_id = os.environ["PBS_JOBID"]
    with Jobs() as jobs:
        job = jobs[job_id]
    tasks = [
        os.posix_spawnp(command[0], command, environment_on(node, job_id, job))
        for node in job["nodes"]
        for _ in range(job["ranks"])
    ]
    for number, task in enumerate(tasks):
        if status := os.waitstatus_to_exitcode(os.waitpid(task, 0)[1]):
            print(f"pbsdsh: task 0x{number:08X} exit status {status}")


def qdel() -> None:
    code = 0
    with Jobs() as jobs:
        for job_id in parse("W:x")[1] or fail("usage: qdel job_identifier...", 2):
            if job_id not in jobs or jobs[job_id]["state"] == "F":
                text, code = ("Job has finished", 35) if job_id in jobs else ("Unknown Job Id", 153)
                print(f"qdel: {text} {job_id}", file=sys.stderr)
            elif jobs[job_id]["state"] == "R":
                open(f"{STATE}/{job_id}.deleted", "w").close()
            else:
                jobs[job_id]["state"] = "F"
    sys.exit(code)


def live_jobs() -> dict[str, dict]:
    with Jobs() as jobs:
        return {key: job for key, job in jobs.items() if job["state"] != "F"}


def qselect() -> None:
    parse("u:")
    sys.stdout.writelines(f"{job_id}\n" for job_id in live_jobs())


def show(heading: str, attributes: dict, indent: int = 4) -> None:
    print(heading)
    for line in (f"{' ' * indent}{name} = {value}" for name, value in attributes.items() if value):
        width = 79 if PROGRAM == "qstat" else len(line)
        print("\n\t".join(line[n : n + width] for n in range(0, len(line), width)))
    print()


def show_job(job_id: str, job: dict) -> None:
    used = job["state"] == "R" and clock(time.time() - job["start"])
    attributes = {"Job_Name": job["name"], "resources_used.walltime": used}
    attributes |= {"job_state": job["state"], "queue": job["queue"]}
    attributes["exec_host"] = "+".join(f"{node}/0" for node in job["nodes"])
    attributes["Hold_Types"] = "u" if job["state"] == "H" else "n"
    attributes["Resource_List.walltime"] = clock(job["walltime"])
    show(f"Job Id: {job_id}", attributes | {"comment": job["comment"]})


def qstat() -> None:
    options, ids = parse("BEQfiw")
    jobs = live_jobs()
    if "B" in options:
        show("Server: fake", {"total_jobs": str(len(jobs)), "default_queue": "workq"})
    elif "Q" in options:
        for name, limit in QUEUES.items():
            limits = {"resources_max.walltime": clock(limit)}
            show(f"Queue: {name}", {"queue_type": "Execution", **limits, "enabled": "True"})
    elif "f" in options:
        if ids and not jobs.keys() & ids:
            fail(f"Unknown Job Id {ids[-1]}", 15001)
        for job_id in filter(jobs.__contains__, ids or jobs):
            show_job(job_id, jobs[job_id])
    else:
        for job_id, job in jobs.items():
            if "i" not in options or job["state"] != "R":
                size = job["count"], job["count"] * job["needs"]["cores"], "--"
                names = job_id, "user", job["queue"], job["name"][:15], "--"
                print(*names, *size, clock(job["walltime"])[:-3], job["state"], "--")


def pbsnodes() -> None:
    if "a" not in parse("av")[0]:
        fail("usage: pbsnodes -a[v]", 1)
    jobs, has = live_jobs(), {name: setting(name) for name in DEFAULTS}
    for number in range(1, has["nodes"] + 1):
        here = tenants(jobs, f"node{number}")
        state = "job-exclusive" if any(job["alone"] for job in here.values()) else "free"
        attributes = {
            "state": "state-unknown,down" if number > has["nodes"] - has["down"] else state,
            "jobs": ", ".join(f"{job_id}/{n}" for n, job_id in enumerate(here)),
            "resources_available.mem": f"{has['memory_mb'] * 1024}kb",
            "resources_available.ncpus": has["cores"],
            "resources_available.ngpus": has["gpus"],
        }
        show(f"node{number}", attributes, indent=5)


PROGRAMS = {run.__name__: run for run in (qsub, qstat, qselect, qdel, pbsnodes, pbsdsh)}


def link_programs(folder: str) -> None:
    os.makedirs(folder, exist_ok=True)
    for name in PROGRAMS:
        os.symlink(SELF, f"{folder}/{name}")


SELF = os.path.realpath(__file__)
if PROGRAM not in PROGRAMS:
    link_programs(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
elif not os.path.isdir(STATE):
    fail("cannot connect to server fake (errno=15010)", 255)
else:
    STATE = os.path.abspath(STATE)
    with open(f"{STATE}/calls", "a") as calls:
        calls.write(" ".join([PROGRAM, *sys.argv[1:]]).replace("\n", "\\n") + "\n")
    PROGRAMS[PROGRAM]()
