"""Mandelbrot beside OpenMP, and unequal workers with faults beside what their capacity allows.

Prints its own tables, and exits with 1 if a target is missed.
"""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

from figures import BUILD, faust, heading, in_new_folder, report

SPEEDS = [1, 2, 0.75, 1.5]
SCHEMES = "default static GSS FSS TSS DGSS DFSS DTSS HDGSS HDFSS HDTSS".split()
FAULTS = [("stop", 0), ("stop", 8), ("stop", 4), ("kill", 8), ("kill", 4)]


def measure(*arguments: object) -> dict[str, float]:
    command = [str(BUILD / "bench/bench-loops"), *map(str, arguments)]
    figures: dict[str, float] = json.loads(subprocess.check_output(command))
    return figures


def start(workers: int, masters: int) -> None:
    os.environ["FAUST_HOME"] = os.path.abspath(f"home-{workers}-{masters}")
    hosts = (
        f'<host name="m{n}" url="fork://localhost" cores="{workers // masters}" speed="{speed}"/>'
        for n, speed in enumerate(SPEEDS[:masters])
    )
    Path("hosts.xml").write_text(f"<hosts>{''.join(hosts)}</hosts>")
    faust("up", "--cores", "0", "--hosts", "hosts.xml")


def mandelbrot() -> bool:
    faust("up")
    # Other load only ever adds time, so each counts with its best run.
    runs = [measure("mandelbrot", 3000) for _ in range(5)]
    faust("down")
    times = {name: min(run[name] for run in runs) for name in runs[0]}
    own = times.pop("faust")
    heading("Loops")
    title = "Mandelbrot at 3,000 × 3,000, and OpenMP's best schedule, s"
    met = report(title, [(own, min(times.values()))], 1.1)
    print()
    return met


def median_run(masters: int, rounds: int, *arguments: object) -> dict[str, float]:
    runs = []
    for _ in range(rounds):
        runs.append(measure(*arguments))
        # A host that has had several workers killed may have been set aside.
        faust("host", "drain", "--undo", *(f"m{n}" for n in range(masters)))
    return {name: statistics.median(run[name] for run in runs) for name in runs[0]}


def with_faults(workers: int, masters: int, rounds: int) -> bool:
    start(workers, masters)
    runs = [median_run(masters, rounds, "faults", workers, 0, *fault) for fault in FAULTS]
    faust("down")
    ratios = [run["measured"] / run["ideal"] for run in runs]
    growth = [f"{run['measured'] / runs[0]['measured'] - 1:.0%}" for run in runs[1:3]]
    cells = [str(workers), str(masters), *(f"{ratio:.3f}" for ratio in ratios), ", ".join(growth)]
    print("|", " | ".join(cells), "|", flush=True)
    return max(ratios) <= 1.05


def schemes() -> None:
    start(32, 2)
    runs = [measure("faults", 32, number, "stop", 4) for number in range(len(SCHEMES))]
    faust("down")
    print(f"\n| {' | '.join(SCHEMES)} |\n" + "|---" * len(SCHEMES) + "|")
    print("|", " | ".join(f"{run['measured'] / run['ideal']:.3f}" for run in runs), "|")


def main() -> None:
    with in_new_folder():
        met = mandelbrot()
        print(
            "| Workers | Masters | No fault | 12.5% stopped | 25% stopped | 12.5% killed ", end=""
        )
        print("| 25% killed | Time grew, stopped |\n" + "|---" * 8 + "|")
        for workers in (16, 32, 64):
            for masters in (1, 2, 4):
                met &= with_faults(workers, masters, int(sys.argv[1]))
        schemes()
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
