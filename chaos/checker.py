"""FAUST's promises, each as a function that finds where a history breaks it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from aftermath import Record, is_to_succeed
from journal import Journal
from load import digest

Findings = Iterator[str]


def nonce_in(said: str | None) -> str:
    return (said or "").split(" ")[0]


def every_job_ends(journal: Journal, record: Record) -> Findings:
    names = {job["name"] for job in record.jobs}
    yield from (f"{name} is gone" for (name,) in journal.of("accepted") if name not in names)
    for job in record.jobs:
        name = job["name"] or f"job {job['job']}"
        is_excused = job["started_by"] or not is_to_succeed(name) or name in record.lost_spaces
        if job["state"] not in (("done", "failed", "canceled") if is_excused else ("done",)):
            yield f"{name} is {job['state']}"
    yield from (f"this never ended: {' '.join(words)}" for words in journal.of("hung"))
    yield from (f"this crashed: {' '.join(words)}" for words in journal.of("crashed"))


def only_once(journal: Journal, record: Record) -> Findings:
    jobs = Counter(job["name"] for job in record.jobs if job["name"] and not job["started_by"])
    yield from (f"there are {n} jobs named {name}" for name, n in jobs.items() if n > 1)
    for task in record.results:
        if task["results"] > task["generations"]:
            yield f"{task['results']} results count for {task['part']}.{task['position']}"
    for part in record.endings:
        if part["ends"] > part["revivals"] + 1:
            yield f"job {part['part']} ended {part['ends']} times"
    starts = Counter((w[0], w[1]) for w in journal.of("start") if w[0].startswith("once"))
    yield from (f"{task} had --no-rerun, and ran {n} times" for task, n in starts.items() if n > 1)


def parents_first(journal: Journal, record: Record) -> Findings:
    first_end: dict[tuple[str, str], int] = {}
    for line in journal.lines("end"):
        first_end.setdefault((line.words[0], line.words[1]), line.number)
    indices = defaultdict(list)
    for task in record.tasks:
        indices[task["name"]].append(str(task["index"]))
    parents = defaultdict(list)
    for child, parent, how in journal.of("follows"):
        parents[child].append((parent, how))
    for start in journal.lines("start"):
        child, index = start.words[:2]
        for parent, how in parents[child]:
            for needed in [index] if how == "after-each" else indices[parent]:
                if first_end.get((parent, needed), start.number) >= start.number:
                    yield f"{child}.{index} started before {parent}.{needed} had ended"


def no_stale_result(journal: Journal, record: Record) -> Findings:
    counted = {nonce_in(one["said"]) for one in record.successes}
    finished = {nonce for _, _, nonce in journal.of("end")}
    renewed = {name for (name,) in journal.of("renewed")}
    gang_keys = defaultdict(set)
    for task in (task for task in record.tasks if task["state"] == "done"):
        name = task["name"]
        if len(words := (task["said"] or "").split()) != 3 or words[0] not in finished:
            yield f"{name}.{task['index']} is done, but no attempt ended with {task['said']!r}"
            continue
        nonce, edition, gang_key = words
        gang_keys[name].add(gang_key)
        if name in renewed and edition != "new":
            yield f"{name} has the result of an attempt from before its retry"
        if name.endswith("bottom") and not record.files.get(f"/results/{name}", b"").startswith(
            nonce.encode()
        ):
            yield f"the output of {name} is not that of the attempt that counts"
    for name, keys in gang_keys.items():
        if len(keys) > 1:
            yield f"the members of {name} have results from different starts"
    for name, _, nonce in journal.of("saw"):
        if nonce not in counted:
            yield f"{name} got a file from an attempt that does not count"


def right_values(journal: Journal, record: Record) -> Findings:
    for name, kind, _, _, expected in journal.of("called"):
        value = record.values.get(name)
        if kind != "consumers" and value is not None and digest(value.encode()) != expected:
            yield f"{name} gave {value[:200]!r}"


def no_host_oversubscribed(journal: Journal, _: Record) -> Findings:
    for name, index, host in journal.of("crowded"):
        yield f"{name}.{index} started on {host} while all its cores were taken"


def no_tuple_lost(journal: Journal, record: Record) -> Findings:
    for space, kind in journal.of("space"):
        if space in record.lost_spaces:
            # Two copies do not outlive faults on two hosts, but their loss must be said.
            if kind != "hosted" or "is lost" not in record.lost_spaces[space]:
                yield f"{space} cannot be read"
            continue
        put = {value for words in journal.of("put") if words[0] == space for value in words[1:]}
        takes = [words[1:] for words in journal.of("took") if words[0] == space]
        found = Counter(value for values in [*takes, record.tuples[space]] for value in values)
        yield from (f"{value} was taken {n} times" for value, n in found.items() if n > 1)
        # A take that was not acknowledged may have had one.
        unanswered = journal.of("taking").count([space]) - len(takes)
        missing = put - set(found) - set(record.values.get(space, "").split())
        if len(missing) > unanswered:
            yield f"{space} has lost {sorted(missing)}"


def no_file_lost(journal: Journal, record: Record) -> Findings:
    for path, last in {line.words[0]: line for line in journal.lines("wrote")}.items():
        later = [one for one in journal.lines("writing") if one.number > last.number]
        allowed = [one.words for one in [last, *later]]
        if path not in record.files or [path, digest(record.files[path])] not in allowed:
            yield f"{path} does not have what was written"
    records = Counter(record.files.get("/records", b"").decode().split())
    yield from (
        f"the record {one} is gone" for (one,) in journal.of("appended") if not records[one]
    )
    yield from (f"the record {one} is there {n} times" for one, n in records.items() if n > 1)


def no_process_left(_: Journal, record: Record) -> Findings:
    yield from record.left_behind


def store_is_sound(_: Journal, record: Record) -> Findings:
    yield from record.broken_invariants


PROMISES: list[Callable[[Journal, Record], Findings]] = [
    *(every_job_ends, only_once, parents_first, no_stale_result, right_values),
    *(no_host_oversubscribed, no_tuple_lost, no_file_lost, no_process_left, store_is_sound),
]


def check(journal: Journal, record: Record) -> dict[str, list[str]]:
    found = {promise.__name__: list(promise(journal, record)) for promise in PROMISES}
    return {promise: findings for promise, findings in found.items() if findings}
