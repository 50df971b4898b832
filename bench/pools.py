"""Short tasks through a pool, beside a job array; and many agents behind a relay.

Runs on scripts/testbed, and prints rows as hosts.py does. The tasks sleep, so the nodes can have
more cores than the machine.
"""

import json
import os
import tempfile
import time
from pathlib import Path

from hosts import FAUST, ROOT, Rows, on_host, output, seconds_for, start

TASKS = 1000
NODES = ["n1:20", "n2:20"]
IDEAL = TASKS / 40
MANY_NODES = 200
CONNECTIONS = 30


def sleepers_seconds(tasks: int) -> float:
    command = [FAUST, "submit", "--array", f"1-{tasks}", "--", "sleep", "1"]
    return seconds_for(lambda: output(FAUST, "wait", "-q", output(*command)))


def reserve(nodes: int, *arguments: str) -> None:
    output(FAUST, "pool", "add", *arguments, "--nodes", str(nodes))
    while (
        len(json.loads(output(FAUST, "pool", "ls", "--json"))[0]["allocations"][0]["hosts"]) < nodes
    ):
        time.sleep(0.2)
    # Each agent measures its speed once, which is no part of a task's cost.
    while any(host["speed"] is None for host in json.loads(output(FAUST, "host", "ls", "--json"))):
        time.sleep(0.2)


def through_slurm() -> Rows:
    shared = os.path.abspath("cluster")
    output(str(ROOT / "scripts/testbed-slurm"), shared, "head", *NODES)
    array = f"sbatch --wait --array 1-{TASKS} -o /dev/null --wrap 'sleep 1'"
    slurm = seconds_for(lambda: on_host("head", array))
    start("slurm", 0)
    output(FAUST, "host", "add", "head", "--cores", "0", "--folder", f"{shared}/faust")
    output(FAUST, "pool", "add", "slurm", "--via", "head", "--max-nodes", str(len(NODES)))
    on_demand = sleepers_seconds(TASKS)
    output(FAUST, "pool", "rm", "slurm")
    reserve(len(NODES), "slurm", "--via", "head")
    reserved = sleepers_seconds(TASKS)
    output(FAUST, "down")
    return {
        "1,000 one-second tasks in an allocation of 40 cores, and the ideal, s": {
            "measured": reserved,
            "against": IDEAL,
            "limit": 1.1,
        },
        "The same with the allocations yet to be asked for": {
            "measured": on_demand,
            "against": IDEAL,
        },
        "The same as a Slurm job array on those nodes": {"measured": slurm, "against": IDEAL},
    }


def behind_a_relay() -> Rows:
    state = Path("pbs").absolute()
    (state / "bin").mkdir(parents=True)
    (state / "config").write_text(f"nodes={MANY_NODES} cores=1")
    output(str(ROOT / "tests/batch/fake_pbs.py"), str(state / "bin"))
    os.environ["FAKE_PBS"] = str(state)
    os.environ["PATH"] = f"{state / 'bin'}:{os.environ['PATH']}"
    os.environ["FAUST_STORE_CONNECTIONS"] = str(CONNECTIONS)
    start("relay", 0)
    reserve(MANY_NODES, "pbs")
    seconds = sleepers_seconds(20 * MANY_NODES)
    query = "select count(*) from pg_stat_activity where application_name = 'faust'"
    connections = int(output("psql", "-Atc", query, output(FAUST, "uri")))
    output(FAUST, "down")
    return {
        "4,000 one-second tasks on 200 agents behind a relay, and the ideal, s": {
            "measured": seconds,
            "against": 20,
        },
        "The store's connections then, and `max_connections`": {
            "measured": connections,
            "against": CONNECTIONS,
            "limit": 1,
        },
    }


def main() -> None:
    os.environ.pop("FAUST_STORE", None)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["FAUST_BUNDLE_CACHE"] = os.path.abspath("bundles")
        print(json.dumps(through_slurm() | behind_a_relay()))


if __name__ == "__main__":
    main()
