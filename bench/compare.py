"""Runs each workload on FAUST and its peers in turn, and judges FAUST by ratios to them."""

import argparse
import contextlib
import io
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import publish
from figures import heading, number

HERE = Path(__file__).resolve().parent
FAUST = HERE.parent / "build/bin/faust"
PEERS = ["ray", "parsl", "taskvine", "dask"]
SIZES = {
    "W1": (3000, 2),
    "W2": (10_000, 2),
    "W3p": (300, 2),
    "W3f": (300, 2),
    "W4": (1000, 2),
    "W5": (2000, 64),
    "W6": (1, 2),
}
OF_FUNCTIONS = ["W2", "W3f"]
CHARTED = ["W1", "W2", "W3p", "W3f", "W4", "W5"]

Figures = dict[str, float]


@dataclass
class Bound:
    factor: float
    of: str  # a peer, "best peer", or "" if the factor stands alone
    at_least: bool = False

    def ratio(self, row: Figures) -> float:
        if self.of == "best peer":
            return row["faust"] / min(row[peer] for peer in PEERS if peer in row)
        return row["faust"] / row.get(self.of.lower(), 1)

    def is_met(self, row: Figures) -> bool:
        return self.ratio(row) >= self.factor if self.at_least else self.ratio(row) <= self.factor

    def judge(self, row: Figures) -> str:
        times = f" × {self.of}" * bool(self.of)
        sign = "≥" if self.at_least else "≤"
        return (
            f"{number(self.ratio(row))}{times} ({sign} {self.factor}) {verdict(self.is_met(row))}"
        )


def rates(least: float, aim: float, of: str) -> tuple[Bound, Bound]:
    return Bound(least, of, True), Bound(aim, of, True)


def costs(most: float, aim: float, of: str) -> tuple[Bound, Bound]:
    return Bound(most, of), Bound(aim, of)


# A row's title, its target and its aim.
TARGETS = {
    "W1": ("W1 3,000 × `/bin/true` as a group, tasks/s", *rates(0.75, 0.9, "xargs")),
    "W1 jobs": ("W1 as 3,000 separate jobs", *rates(0.75, 0.9, "xargs")),
    "W2": ("W2 10,000 empty functions, one by one, tasks/s", *rates(15, 30, "Ray")),
    "W2 map": ("W2 as one `map` of 1,000,000", *rates(100, 500, "Ray")),
    "W3p": ("W3p one process, there and back, ms", *costs(0.8, 0.6, "best peer")),
    "W3f": ("W3f one function, there and back, ms", *costs(0.8, 0.5, "best peer")),
    "W4": ("W4 chain of 1,000 processes, ms a hop", Bound(0.5, "best peer"), Bound(1.7, "xargs")),
    "W5": ("W5 2,000 × `sleep 0.1` on 64 slots, s", *costs(1.1, 1.02, "xargs")),
    "W6": ("W6 nothing to first result, first use ever, s", *costs(1.4, 0.7, "Dask")),
    "W6 again": ("W6 with the store made but stopped, s", *costs(1, 0.5, "TaskVine")),
    "memory": ("W6 idle memory (PSS), store included, MiB", *costs(64, 37, "")),
}


def run_json(script: str, *arguments: object, **variables: str) -> dict[str, Figures]:
    return json_of([sys.executable, str(HERE / "peers" / script), *map(str, arguments)], variables)


def json_of(command: list[str], variables: dict[str, str]) -> dict[str, Figures]:
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr[-2000:]}")
    print(done.stdout.strip(), file=sys.stderr)
    result: dict[str, Figures] = json.loads(done.stdout)
    return result


def drive(name: str, workload: str, **variables: str) -> Figures:
    result = run_json(f"{name}_driver.py", workload, *SIZES[workload], **variables)
    return {"value": float(str(result["value"])), **result["extra"]}


def drive_stopped_store() -> Figures:
    with tempfile.TemporaryDirectory() as home:
        variables = {k: v for k, v in os.environ.items() if k != "FAUST_STORE"}
        for command in ("up", "down"):
            subprocess.run(
                [FAUST, command],
                env=variables | {"FAUST_HOME": home},
                check=True,
                stdout=subprocess.DEVNULL,
            )
        return drive("faust", "W6", FAUST_BENCH_HOME=home)


def measure(workload: str) -> dict[str, Figures]:
    """One round. FAUST runs next to xargs, and next to the peers that come closest."""
    order = ["dask", "parsl", "ray", "taskvine", "faust", "xargs"]
    if workload in OF_FUNCTIONS:
        order = [name for name in order if name not in ("taskvine", "xargs")]
    runs = {name: drive(name, workload) for name in order}
    row = {name: run["value"] for name, run in runs.items()}
    rows = {workload: row}
    if workload == "W1":
        rows["W1 jobs"] = row | {"faust": drive("faust", "W1", FAUST_BENCH_JOBS="1")["value"]}
    if workload == "W2":
        mapped = run_json("faust_driver.py", "W2", 1_000_000, 2, FAUST_BENCH_MAP="1")
        rows["W2 map"] = row | {"faust": float(str(mapped["value"]))}
    if workload == "W6":
        rows["W6 again"] = row | {"faust": drive_stopped_store()["value"]}
        rows["memory"] = {name: run["pss_mib"] for name, run in runs.items()}
    return rows


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def compare(workloads: list[str], draws: bool, rounds: int) -> bool:
    samples: dict[str, list[Figures]] = defaultdict(list)
    for workload in workloads * rounds:
        for name, row in measure(workload).items():
            samples[name].append(row)

    print("| Work | FAUST | xargs | Ray | Parsl | TaskVine | Dask | Target | Aim |")
    print("|---" * 9 + "|")
    all_met = True
    panels = {}
    for key, rows in samples.items():
        title, target, aim = TARGETS[key]
        medians = {name: statistics.median(row[name] for row in rows) for name in rows[0]}
        if key in CHARTED:
            panels[title] = medians
        all_met &= target.is_met(medians)
        cells = [
            number(medians[name]) if name in medians else "" for name in ["faust", "xargs", *PEERS]
        ]
        print("|", " | ".join([title, *cells, target.judge(medians), aim.judge(medians)]), "|")
    if draws:
        publish.write_chart(panels)
    return all_met


def scale() -> bool:
    heading("Scale")
    all_met = True
    for title, row in run_json("faust_scale.py").items():
        ratio = row["large"] / row["small"]
        all_met &= ratio <= row["limit"]
        cells = [title, number(row["large"]), number(row["small"]), f"{ratio:.2g}"]
        print("|", " | ".join([*cells, f"≤ {row['limit']}", verdict(ratio <= row["limit"])]), "|")
    return all_met


def on_test_hosts(part: str, rounds: int) -> bool:
    command = [str(HERE.parent / "scripts/testbed"), "run", sys.executable, f"{HERE / part}.py"]
    runs = [json_of(command, {}) for _ in range(rounds)]
    heading(part.capitalize())
    all_met = True
    for title, first in runs[0].items():
        row = {name: statistics.median(run[title][name] for run in runs) for name in first}
        ratio = row["measured"] / row["against"]
        met = row.get("least", ratio) <= ratio <= row.get("limit", ratio)
        all_met &= met
        below = f"{row['least']} to" if "least" in row else "≤"
        judged = [f"{below} {row['limit']:g}", verdict(met)] if "limit" in row else ["", ""]
        cells = [title, number(row["measured"]), number(row["against"]), f"{ratio:.2f}"]
        print("|", " | ".join([*cells, *judged]), "|")
    return all_met


def own_table(*command: object) -> bool:
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as child:
        for line in child.stdout or []:
            print(line, end="", flush=True)
    return child.returncode == 0


class Echo(io.StringIO):
    def write(self, text: str) -> int:
        os.write(1, text.encode())
        return super().write(text)


def main() -> None:
    parts: dict[str, Callable[[int], bool]] = {"scale": lambda _: scale()}
    for name in ("hosts", "replay", "pools"):
        parts[name] = partial(on_test_hosts, name)
    parts["planning"] = lambda _: own_table(HERE.parent / "build/bench/bench-planning")
    for name in ("loops", "tuples", "dags", "flows", "dashboards", "capacity", "soak"):
        parts[name] = partial(own_table, sys.executable, HERE / f"{name}.py")
    names = ["peers", *parts]
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    choice = f"any of {' '.join(names)}; or of the peers' workloads, {' '.join(SIZES)}"
    parser.add_argument("parts", nargs="*", default=names, help=f"{choice} [all]")
    parser.add_argument("--rounds", type=int, default=3, help="the median of so many runs [3]")
    parser.add_argument("--write", action="store_true", help="put the tables in docs/speed.md")
    options = parser.parse_args()
    if not set(options.parts) <= {*names, *SIZES}:
        parser.error(f"choose {choice}")

    parts["peers"] = partial(compare, list(SIZES), options.write)
    workloads = [name for name in SIZES if name in options.parts]
    met = compare(workloads, False, options.rounds) if workloads else True
    for name in (name for name in names if name in options.parts):
        with contextlib.redirect_stdout(Echo()) as table:
            met &= parts[name](options.rounds)
        print(flush=True)
        if options.write:
            publish.write_table(name, table.getvalue())
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
