"""Mandelbrot beside OpenMP, and unequal workers with faults beside what their capacity allows.

Prints its own tables, and exits with 1 if a target is missed.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / "build"
SPEEDS = [1, 2, 0.75, 1.5]
SCHEMES = "default static GSS FSS TSS DGSS DFSS DTSS HDGSS HDFSS HDTSS".split()
FAULTS = [("stop", 0), ("stop", 8), ("stop", 4), ("kill", 8), ("kill", 4)]


def faust(*arguments: object) -> None:
    command = [str(BUILD / "bin/faust"), *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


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
    faust("up", "--cores", 0, "--hosts", "hosts.xml")


def mandelbrot() -> bool:
    os.environ["FAUST_HOME"] = os.path.abspath("home")
    faust("up")
    # Other load only ever adds time, so each counts with its best run.
    runs = [measure("mandelbrot", 3000) for _ in range(5)]
    faust("down")
    times = {name: min(run[name] for run in runs) for name in runs[0]}
    ratio = times["faust"] / min(seconds for name, seconds in times.items() if name != "faust")
    listed = ", ".join(f"{name} {seconds:.2f} s" for name, seconds in times.items())
    print(f"Mandelbrot at 3,000 × 3,000: {listed}; {ratio:.2f} × OpenMP's best (at most 1.1)\n")
    return ratio <= 1.1


def with_faults(workers: int, masters: int) -> bool:
    start(workers, masters)
    runs = [measure("faults", workers, 0, *fault) for fault in FAULTS]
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
    os.environ.pop("FAUST_STORE", None)
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o711)
        os.chdir(folder)
        met = mandelbrot()
        print(
            "| Workers | Masters | No fault | 12.5% stopped | 25% stopped | 12.5% killed ", end=""
        )
        print("| 25% killed | Time grew, stopped |\n" + "|---" * 8 + "|")
        for workers in (16, 32, 64):
            for masters in (1, 2, 4):
                met &= with_faults(workers, masters)
        schemes()
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
