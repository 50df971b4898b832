"""Shared by the drivers: isolation, the workloads and the JSON line."""

import glob
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from typing import NoReturn

Result = tuple[float, str, dict[str, float]]

TRUE = ["/bin/true"]


def execute(argv: list[str], _previous: object = None) -> None:
    """A process task, for peers that only run Python functions."""
    subprocess.run(argv, check=True)


def noop(_index: int | None = None) -> None:
    """A function task."""


def output(*argv: str) -> str:
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True).stdout


class Peer:
    """A driver defines name, version, start() and whichever of these it can.

    processes(argv, n), functions(n) and chain(argv, n) submit n tasks, wait
    for all of them, and raise if any failed.
    """

    name: str
    in_driver = True  # the client is a library, so the driver's memory counts
    resident = True  # something stays up between tasks

    def start(self, slots: int) -> None:
        self.slots = slots

    def version(self) -> str:
        self.unsupported()

    def unsupported(self) -> NoReturn:
        raise SystemExit(f"{self.name}: workload not supported")

    def processes(self, argv: list[str], n: int) -> None:
        self.unsupported()

    def functions(self, n: int) -> None:
        self.unsupported()

    def chain(self, argv: list[str], n: int) -> None:
        self.unsupported()


def timed(call: Callable[..., object], *args: object) -> float:
    begin = time.perf_counter()
    call(*args)
    return time.perf_counter() - begin


def latency(n: int, call: Callable[..., object], *args: object) -> Result:
    ms = sorted(1000 * timed(call, *args) for _ in range(n))
    return statistics.median(ms), "ms", {"p99_ms": ms[(99 * n + 99) // 100 - 1]}


def memory(peer: Peer) -> dict[str, float]:
    """Sum over the PID namespace; a one-shot tool is caught waiting on a task."""
    if not peer.resident:
        threading.Thread(target=peer.processes, args=(["sleep", "3"], 1)).start()
    time.sleep(2)
    skip = {1} if peer.in_driver else {1, os.getpid()}
    total: dict[str, float] = {"rss_mib": 0, "pss_mib": 0, "processes": 0}
    for path in glob.glob("/proc/[0-9]*"):
        try:
            with open(path + "/comm") as comm, open(path + "/smaps_rollup") as rollup:
                if int(path[6:]) in skip or comm.read() == "sleep\n":
                    continue
                kib = dict(line.split()[:2] for line in rollup)
        except OSError:
            continue  # exited meanwhile
        total["rss_mib"] += int(kib["Rss:"]) / 1024
        total["pss_mib"] += int(kib["Pss:"]) / 1024
        total["processes"] += 1
    return total


def measure(peer: Peer, workload: str, n: int, slots: int) -> Result:
    cold = timed(peer.start, slots) + timed(peer.processes, TRUE, 1)
    if workload == "W6":
        return cold, "s", memory(peer)
    if peer.resident:  # let every worker come up before the clock starts
        for _ in range(getattr(peer, "warm_rounds", 1)):
            peer.processes(["sleep", "0.5"], slots)
    workloads: dict[str, Callable[[], Result]] = {
        "W1": lambda: (n / timed(peer.processes, TRUE, n), "tasks/s", {}),
        "W2": lambda: (n / timed(peer.functions, n), "tasks/s", {}),
        "W3p": lambda: latency(n, peer.processes, TRUE, 1),
        "W3f": lambda: latency(n, peer.functions, 1),
        "W4": lambda: (1000 * timed(peer.chain, TRUE, n) / n, "ms/hop", {}),
        "W5": lambda: (timed(peer.processes, ["sleep", "0.1"], n), "s", {}),
    }
    value, unit, extra = workloads[workload]()
    return value, unit, {"startup_s": cold, **extra}


def isolate() -> None:
    """Run this script again with only loopback, in its own PID namespace.

    Nothing a peer opens is reachable from outside, and the kernel ends all
    its processes when the run is over.
    """
    if os.environ.get("PEER_ISOLATED"):
        return
    script = os.path.abspath(sys.argv[0])
    with tempfile.TemporaryDirectory(prefix="peer") as scratch:
        env = dict(
            os.environ,
            PEER_ISOLATED="1",
            HOME=scratch,
            TMPDIR=scratch,
            PYTHONPATH=os.path.dirname(os.path.abspath(__file__)),
            CATALOG_HOST="127.0.0.1",
        )  # never cctools' public catalog
        status = subprocess.call(
            [
                "unshare",
                *(["--map-root-user"] if os.geteuid() else []),
                "--net",
                "--pid",
                "--kill-child",
                "--mount-proc",
                "sh",
                "-c",
                'ip link set lo up && "$@"; exit $?',
                "sh",
                sys.executable,
                script,
                *sys.argv[1:],
            ],
            env=env,
            cwd=scratch,
        )
    sys.exit(status)


def main(peer: Peer) -> None:
    workloads = ["W1", "W2", "W3p", "W3f", "W4", "W5", "W6"]
    if len(sys.argv) != 4 or sys.argv[1] not in workloads:
        sys.exit(f"usage: {sys.argv[0]} {'|'.join(workloads)} N SLOTS")
    workload, n, slots = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    isolate()
    result = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # the peers' own chatter goes to stderr
    value, unit, extra = measure(peer, workload, n, slots)
    line = {
        "peer": peer.name,
        "version": peer.version(),
        "workload": workload,
        "n": n,
        "slots": slots,
        "value": round(value, 4),
        "unit": unit,
        "extra": {key: round(number, 4) for key, number in extra.items()},
    }
    print(json.dumps(line), file=result, flush=True)
    os._exit(0)  # the namespace takes the peer down
