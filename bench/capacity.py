"""How far one store goes: a long history, and many agents. Prints its table; exits 1 on a miss."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from figures import (
    BUILD,
    faust,
    finished_array,
    heading,
    in_new_folder,
    report,
    running,
    seconds_of,
    tell,
    vacuum,
)
from usage import cpu_seconds, processes_of

ARRAYS = 98
ARRAY_SIZE = 100_000
SINGLE_JOBS = 200_000
AGENTS = 500


def use(home: str) -> None:
    os.environ["FAUST_HOME"] = os.path.abspath(home)


def make_history() -> None:
    for _ in range(ARRAYS):
        finished_array(ARRAY_SIZE)
    script = Path(__file__).with_name("repeat_job.sql")
    given = [f"-vjob={faust('submit', '--', 'true')}", f"-vtimes={SINGLE_JOBS}"]
    faust("wait")
    psql = ["psql", faust("uri"), "-qvON_ERROR_STOP=1"]
    subprocess.run([*psql, *given, "-f", str(script)], check=True)
    vacuum()


def history(rounds: int) -> bool:
    commands = {
        "`faust ls` with 10 million tasks of history, and with none, ms": ["ls"],
        "`faust show` of a new job": ["show", "last"],
        "`faust run` of one task": ["run", "--", "true"],
        "`faust run` of 3,000": ["run", "--array", "1-3000", "--", "true"],
    }

    def milliseconds(home: str, words: list[str]) -> float:
        use(home)
        return 1000 * seconds_of(lambda: faust(*words))

    met = True
    with contextlib.ExitStack() as stores:
        for home in ("empty", "used"):
            use(home)
            faust("up", "--cores", "2")
            stores.callback(milliseconds, home, ["down"])
            if home == "used":
                make_history()
            for _ in range(50):  # as many as `ls` shows
                faust("run", "--", "true")
        for title, words in commands.items():
            pairs = [
                (milliseconds("used", words), milliseconds("empty", words))
                for _ in range(3 * rounds)
            ]
            met &= report(title, pairs, most=2)
    return met


def store_cpu_during(action: Callable[[], object]) -> tuple[float, float]:
    """The seconds that pass, and those that PostgreSQL computes."""
    before, began = cpu_seconds(processes_of("postgres")), time.monotonic()
    action()
    return time.monotonic() - began, cpu_seconds(processes_of("postgres")) - before


def many_agents() -> bool:
    use("agents")
    os.environ["FAUST_STORE_CONNECTIONS"] = str(2 * AGENTS)
    faust("up", "--cores", "0")
    with contextlib.ExitStack() as agents:
        agents.callback(faust, "down")
        # As on hosts of their own, where measuring a task does not go through 2,000 processes.
        apart = [
            *"unshare --pid --kill-child --mount-proc env".split(),
            f"FAUST_STORE={faust('uri')}",
        ]
        for n in range(AGENTS):
            command = [*apart, f"{BUILD}/bin/faust-agent", f"--name=a{n}", "--cores=1"]
            agents.callback(agents.enter_context(running(*command)).kill)
            time.sleep(0.05)
        # Each agent measures its speed once, which is no part of a task's cost.
        while (
            sum(one["speed"] is not None for one in json.loads(faust("host", "ls", "--json")))
            < AGENTS
        ):
            time.sleep(2)
        seconds, idle = store_cpu_during(lambda: time.sleep(30))
        tell(
            "The store's ms of CPU a second for each of 500 idle agents",
            1000 * idle / seconds / AGENTS,
        )
        return work_of_many()


def work_of_many() -> bool:
    def run(*words: str) -> tuple[float, float]:
        return store_cpu_during(lambda: faust("run", *words))

    # Each connection compiles the routines at its first task.
    report(
        "Their first 500 × `sleep 10`, and the ideal, s",
        [(run("--array=1-500", "sleep", "10")[0], 10)],
    )
    seconds, busy = run("--array=1-3000", "sleep", "10")
    met = report("Then 3,000 more", [(seconds, 60)], most=1.1)
    tell("The store's ms of CPU for each of those tasks, idling included", busy / 3)
    nodes = [f"n{n}" for n in range(1000)]
    lines = [f"JOB {node} sleep.sub" for node in [*nodes, "last"]]
    Path("fan.dag").write_text("\n".join([*lines, f"PARENT {' '.join(nodes)} CHILD last"]))
    Path("sleep.sub").write_text("executable = /bin/sleep\narguments = 10\nqueue\n")
    report("A DAG of 1,000 such nodes and their one child", [(run("fan.dag")[0], 30)])
    tell("5,000 × `true` on them, tasks/s", 5000 / run("--array=1-5000", "true")[0])
    tell("A gang of 100 × `true`, s", run("--gang=100", "true")[0])
    tell("One `faust run -- true`, ms", 1000 * statistics.median(run("true")[0] for _ in range(9)))
    return met


def short_tasks(rounds: int) -> None:
    use("short")
    faust("up", "--cores", "2")
    command = ["run", "--array=1-10000", "--", "true"]
    cost = (
        statistics.median(store_cpu_during(lambda: faust(*command))[1] for _ in range(rounds)) / 10
    )
    tell("The store's ms of CPU for each task of W1, which go in batches", cost)
    faust("down")


def main() -> None:
    rounds = int(sys.argv[1])
    heading("Capacity")
    with in_new_folder():
        short_tasks(rounds)
        met = many_agents() & history(rounds)
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
