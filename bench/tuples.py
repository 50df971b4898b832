"""Tuple spaces beside Redis and pgbench. Prints its own table, and exits with 1 on a miss."""

import contextlib
import csv
import json
import os
import re
import socket
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from figures import BUILD, faust, in_new_folder


def output(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True)


@contextlib.contextmanager
def redis(*settings: str) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port: int = probe.getsockname()[1]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "", *settings]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            next(line for line in server.stdout if "Ready to accept" in line)
            yield port
        finally:
            server.terminate()


def redis_rate(port: int, count: int, depth: int) -> float:
    seconds = 0.0
    for call in (["lpush", "list", "xxx"], ["blpop", "list", "0"]):
        rows = output(
            "redis-benchmark", "-p", port, "-c", 1, "-n", count, "-P", depth, "--csv", *call
        )
        seconds += 1 / float(list(csv.reader(rows.splitlines()))[1][1])
    return 2 / seconds


def pgbench_rate() -> float:
    uri = faust("uri")
    output("psql", "-q", uri, "-c", "create table faust.row (value text)")
    Path("insert.sql").write_text("insert into faust.row values ('xxx')")
    found = re.search(
        r"tps = ([\d.]+)", output("pgbench", "-n", "-f", "insert.sql", "-t", 4000, uri)
    )
    assert found
    output("psql", "-q", uri, "-c", "drop table faust.row")
    return float(found[1])


def measure(kind: str, what: str, copies: int = 1) -> dict[str, float]:
    figures = json.loads(output(BUILD / "bench/bench-tuples", kind, what, copies))
    return {f"{kind} {copies} {name}": figure for name, figure in figures.items()}


def one_round() -> dict[str, float]:
    with redis() as port:
        figures = {"redis": redis_rate(port, 20_000, 1), "piped": redis_rate(port, 512_000, 256)}
    figures |= measure("hosted", "rates") | measure("hosted", "rates", 2)
    with redis("--appendonly", "yes", "--appendfsync", "always") as port:
        figures["synced"] = redis_rate(port, 1000, 1)
        figures["synced, piped"] = redis_rate(port, 25_600, 256)
    return figures | measure("durable", "rates") | {"pgbench": pgbench_rate()}


ROWS = [
    ("Hosted, one at a time", "hosted 1 singly", "redis", "Redis", 0.8),
    ("Hosted, batches of 256", "hosted 1 batches", "piped", "Redis, pipelined", 1),
    ("The same over 256 keys", "hosted 1 batches of many keys", "piped", "Redis, pipelined", 0),
    ("Two copies, one at a time", "hosted 2 singly", "redis", "Redis", 0),
    ("Two copies, batches", "hosted 2 batches", "piped", "Redis, pipelined", 0),
    ("Durable, one at a time", "durable 1 singly", "synced", "Redis, `appendfsync always`", 0),
    ("Durable, batches of 256", "durable 1 batches", "synced, piped", "The same, pipelined", 0),
    ("Durable, batches of 256", "durable 1 batches", "pgbench", "pgbench", 10),
    ("The same over 256 keys", "durable 1 batches of many keys", "pgbench", "pgbench", 0),
]


def report(rounds: list[dict[str, float]]) -> bool:
    print("| Operations a second | FAUST | Beside | | Ratio | Target | |\n" + "|---" * 7 + "|")
    all_met = True
    for title, own, other, peer, least in ROWS:
        rates = [statistics.median(run[name] for run in rounds) for name in (own, other)]
        ratio = statistics.median(run[own] / run[other] for run in rounds)
        all_met &= ratio >= least
        judged = [f"≥ {least}", "met" if ratio >= least else "**missed**"] if least else ["", ""]
        cells = [title, f"{rates[0]:,.0f}", peer, f"{rates[1]:,.0f}", f"{ratio:.2f}", *judged]
        print("|", " | ".join(cells), "|", flush=True)
    return all_met


LOADS = {
    "tuples": "With 1,000,000 tuples, half of them under keys of their own",
    "waiters": "With 1,000 waiters on other keys, as threads of one job",
}


def growth() -> bool:
    costs = measure("hosted", "growth") | measure("durable", "growth")
    print("\n| Cost of an operation, beside 1,000 tuples and no waiters | Hosted | Durable |")
    print("|---" * 3 + "|")
    for load, title in LOADS.items():
        print(f"| {title} | {costs[f'hosted 1 {load}']:.2f} | {costs[f'durable 1 {load}']:.2f} |")
    # A fifth is within the noise.
    return max(costs.values()) <= 1.2


def main() -> None:
    with in_new_folder():
        Path("hosts.xml").write_text('<host name="second" url="fork://localhost" cores="0"/>')
        faust("up", "--cores", str(os.cpu_count()), "--hosts", "hosts.xml")
        try:
            met = report([one_round() for _ in range(int(sys.argv[1]))])
            met &= growth()
        finally:
            faust("down")
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
