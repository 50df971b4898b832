"""FAUST beside itself: the same work with a million tasks about, and with few."""

import json
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import harness
from faust_driver import FAUST, Faust

MILLION = 1_000_000


def faust(*arguments: str) -> str:
    return harness.output(FAUST, *arguments).strip()


def submission_ms() -> dict[str, float]:
    def once(*options: str) -> float:
        return 1000 * harness.timed(faust, "submit", "--hold", *options, "--", "true")

    pairs = [(once("--array", f"1-{MILLION}"), once()) for _ in range(21)]
    large, small = map(statistics.median, zip(*pairs, strict=True))
    return {"large": large, "small": small, "limit": 2}


def task_ms(queue: Callable[[int], object]) -> dict[str, float]:
    """The time per task of 3,000, with others ready behind them at a lower priority."""

    def once(waiting: int) -> float:
        faust("up", "--cores", "0")
        queue(waiting)
        job = faust("submit", "--array", "1-3000", "--", *harness.TRUE)
        faust("up", "--cores", "2")
        return harness.timed(faust, "wait", "--quiet", job) / 3

    def median(waiting: int, refill: int) -> float:
        return statistics.median([once(waiting), once(refill), once(refill)])

    small = median(1000, 1000)
    return {"large": median(MILLION, 1), "small": small, "limit": 1.5}


def cpu_seconds(names: tuple[str, ...]) -> float:
    """Of the processes in this PID namespace whose names start so, and of their ended children."""
    ticks = 0
    for stat in Path("/proc").glob("[0-9]*/stat"):
        name, fields = stat.read_text().split("(", 1)[1].rsplit(") ", 1)
        ticks += sum(map(int, fields.split()[11:15])) if name.startswith(names) else 0
    return ticks / os.sysconf("SC_CLK_TCK")


def idle_percent(seconds: int = 30) -> dict[str, dict[str, float]]:
    time.sleep(15)  # a new store is analysed once
    kinds = {"agent": ("faust",), "agent and store": ("faust", "postgres")}
    before = {kind: cpu_seconds(names) for kind, names in kinds.items()}
    time.sleep(seconds)
    return {
        f"Idle {kind}, % of a core, and the agent's allowance": {
            "large": 100 * (cpu_seconds(names) - before[kind]) / seconds,
            "small": 0.5,
            "limit": 1,
        }
        for kind, names in kinds.items()
    }


def main() -> None:
    harness.isolate()
    peer = Faust()
    peer.start(2)
    peer.processes(harness.TRUE, 1)

    def queue_array(n: int) -> None:
        faust("submit", "-J", "behind", "--priority", "-1", "--array", f"1-{n}", "--", "true")

    rows = idle_percent()
    rows["`faust submit` of 1,000,000 tasks, and of one, ms"] = submission_ms()
    rows["ms a task with an array of 1,000,000 waiting, and of 1,000"] = task_ms(queue_array)
    faust("cancel", "behind")
    rows["The same with separate jobs waiting"] = task_ms(
        lambda n: peer.call("queue_jobs", harness.TRUE, n)
    )
    print(json.dumps(rows))


if __name__ == "__main__":
    main()
