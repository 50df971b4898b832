"""Lets the work end once the faults are over, and reads all that the checker needs."""

import subprocess
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import processes
from bed import HERE, HOSTS, Bed, run
from load import digest

Rows = list[dict[str, Any]]

# Where an attempt's own word is needed, such as its generation, the tables stand in for the views.
TASKS = """
  select t.name, t.index, t.state, t.cause, encode((a.stdout).tail, 'escape') as said
  from faust_views.tasks t
  join faust.span s on s.job = t.part and t.position >= s.lo and t.position < s.hi
  left join faust.attempt a on a.job = s.job and a.id = s.last_attempt
  join faust.job j on j.id = t.part and j.form is null"""
SUCCESSES = """
  select encode((stdout).tail, 'escape') as said
  from faust.attempt where cause = 'success' and not stale"""
# A task starts a new generation when it is retried, or when its output is lost.
RESULTS = """
  select v.part, v.position, count(*) as results, (
    select count(distinct generation) from faust.attempt
    where job = v.part and lo <= v.position and hi > v.position and cause = 'success') generations
  from faust_views.attempts v where cause = 'success' and not stale group by 1, 2"""
ENDINGS = """
  select part, count(*) filter (where kind = 'job_ended') as ends,
         count(*) filter (where kind = 'job_revived') as revivals
  from faust_views.events where kind in ('job_ended', 'job_revived') group by part"""


@dataclass
class Record:
    retried: Counter[str] = field(default_factory=Counter)  # tasks, by their failure's cause
    jobs: Rows = field(default_factory=list)
    tasks: Rows = field(default_factory=list)
    successes: Rows = field(default_factory=list)
    results: Rows = field(default_factory=list)
    endings: Rows = field(default_factory=list)
    values: dict[str, str] = field(default_factory=dict)
    tuples: dict[str, list[str]] = field(default_factory=dict)
    lost_spaces: dict[str, str] = field(default_factory=dict)  # with the error
    files: dict[str, bytes] = field(default_factory=dict)
    broken_invariants: list[str] = field(default_factory=list)
    left_behind: list[str] = field(default_factory=list)


def is_to_succeed(name: str) -> bool:
    return not name.startswith(("once", "endless"))


def settle(bed: Bed, record: Record, patience: int) -> None:
    """No command here starts an agent on a host: they must come back by themselves."""
    wait = ["faust", "wait", "-q", f"--timeout={patience}s"]
    run("faust", "ls")
    canceled = {name for (name,) in bed.journal.of("canceled")}
    for job in bed.rows("select name from faust_views.jobs where name like 'endless%'"):
        if job["name"] not in canceled:
            run("faust", "cancel", job["name"], check=False)
    run(*wait, check=False, timeout=patience + 60)
    for task in bed.rows("select name, cause, message from faust_views.failures"):
        bed.journal.note("failed", task["name"], task["cause"], *(task["message"] or "").split())
        record.retried[task["cause"]] += is_to_succeed(task["name"] or "")
    failed = "select name from faust_views.jobs where started_by is null and failed + canceled > 0"
    if names := [job["name"] for job in bed.rows(failed) if is_to_succeed(job["name"] or "")]:
        run("faust", "retry", *filter(None, names), check=False)
        run(*wait, check=False, timeout=patience + 60)


def read_values(bed: Bed, record: Record) -> None:
    done = {job["name"] for job in record.jobs if job["state"] == "done"}
    futures = {name: (kind, future) for name, kind, future, *_ in bed.journal.of("called")}
    # These take tuples even if their submission was not acknowledged.
    futures |= {name: ("consumers", name) for name, _ in bed.journal.of("space")}
    for name in done & futures.keys():
        record.values[name] = run("chaos-calls", "collect", *futures[name], check=False)


def read_tuples(bed: Bed, record: Record) -> None:
    for space, _ in bed.journal.of("space"):
        get = ["faust", "tuple", "get", space, "items", "-n1000", "--timeout=0s"]
        done = subprocess.run(get, capture_output=True, text=True, timeout=120)
        record.tuples[space] = done.stdout.split()
        if done.returncode not in (0, 3):
            record.lost_spaces[space] = done.stderr


def read_files(bed: Bed, record: Record) -> None:
    paths = "select path from faust_views.files where not is_folder and path not like '/.%'"
    for path in (row["path"] for row in bed.rows(paths)):
        done = subprocess.run(["faust", "fs", "get", path, "-"], capture_output=True, timeout=120)
        if done.returncode == 0:
            record.files[path] = done.stdout
        bed.journal.note("read", path, digest(done.stdout), *done.stderr.decode().split())


def still_running(bed: Bed, roles: list[str], seconds: float) -> list[str]:
    return [
        f"{machine}: {process.role}: {process.command}"
        for machine in (*HOSTS, HERE)
        for process in processes.outliving(bed.processes(machine, roles), seconds)
    ]


def read(bed: Bed, patience: int) -> Record:
    record = Record()
    settle(bed, record, patience)
    record.jobs = bed.rows("select job, name, state, started_by from faust_views.jobs")
    record.tasks = bed.rows(TASKS)
    record.successes = bed.rows(SUCCESSES)
    record.results = bed.rows(RESULTS)
    record.endings = bed.rows(ENDINGS)
    read_values(bed, record)
    record.left_behind = still_running(bed, ["task"], patience / 4)
    read_files(bed, record)
    read_tuples(bed, record)
    record.broken_invariants = bed.psql("select faust.check_store()").splitlines()
    return record


def shut_down(bed: Bed, record: Record) -> None:
    run("faust", "down", check=False)
    record.left_behind += [f"after `faust down`, {one}" for one in still_running(bed, [], 10)]
