"""Runs a mixed load on test hosts under seeded faults, and checks FAUST's promises.

A seed fixes the faults and the load, but not their timing against each other.
Each round leaves its journal, logs and store in build/chaos/rounds.
"""

import argparse
import json
import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from bed import SOURCES
from mutants import MUTANTS

LONGEST_ROUND = 100
FAULTS_FOR_A_MUTANT = 25
SKIPPED = 77


def run_round(build: Path, *arguments: object) -> dict[str, Any]:
    testbed = [SOURCES.parent / "scripts/testbed", "run"]
    command = [*testbed, sys.executable, "-B", SOURCES / "round.py", build, *arguments]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode == 0:
        return dict(json.loads(done.stdout))
    nothing = {"faults": {}, "jobs": 0, "tasks": 0, "retried": {}, "lost_spaces": 0}
    return nothing | {"broken": {"the_round_ends": [done.stderr]}}


def listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count}" for name, count in sorted(counts.items())) or "none"


def campaign(pool: ThreadPoolExecutor, build: Path, first_seed: int, faults: int) -> bool:
    sizes = [min(faults - done, LONGEST_ROUND) for done in range(0, faults, LONGEST_ROUND)]
    seeds = range(first_seed, first_seed + len(sizes))
    kinds: Counter[str] = Counter()
    retried: Counter[str] = Counter()
    totals: Counter[str] = Counter()
    rounds = pool.map(lambda seed, size: run_round(build, seed, size), seeds, sizes)
    for seed, outcome in zip(seeds, rounds, strict=True):
        kinds.update(outcome["faults"])
        retried.update(outcome["retried"])
        totals.update({name: outcome[name] for name in ("jobs", "tasks", "lost_spaces")})
        totals["broken_promises"] += len(outcome["broken"])
        summary = f"{sum(outcome['faults'].values())} faults, {outcome['jobs']} jobs"
        print(f"seed {seed}: {summary}, {'BROKEN' if outcome['broken'] else 'clean'}", flush=True)
        for promise, findings in outcome["broken"].items():
            print(f"  {promise}, {len(findings)} times:", *findings[:5], sep="\n    ", flush=True)
    print(f"{kinds.total()} faults: {listed(kinds)}")
    print(f"failed tasks that were retried afterwards: {listed(retried)}")
    print(listed(totals))
    return totals["broken_promises"] == 0


def try_mutants(pool: ThreadPoolExecutor, build: Path, seed: int, chosen: list[str]) -> bool:
    rounds = pool.map(lambda one: run_round(build, seed, FAULTS_FOR_A_MUTANT, one), chosen)
    is_all_caught = True
    for promise, outcome in zip(chosen, rounds, strict=True):
        findings = outcome["broken"].get(promise)
        verdict = f"caught: {findings[0]}" if findings else f"MISSED: {outcome['broken']}"
        print(f"{promise}: {verdict}", flush=True)
        is_all_caught &= bool(findings)
    return is_all_caught


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/chaos", description=__doc__)
    parser.add_argument("--faults", type=int, default=1000, help="in rounds of 100 [1000]")
    parser.add_argument("--seed", type=int, default=1, help="of the first round [1]")
    parser.add_argument("--at-once", type=int, default=1, metavar="ROUNDS", help="[1]")
    parser.add_argument(
        "--mutants",
        nargs="*",
        choices=MUTANTS,
        metavar="PROMISE",
        help="break these promises on purpose, or each, and fail unless the checker sees it",
    )
    parser.add_argument("--build", type=Path, default=SOURCES.parent / "build", metavar="FOLDER")
    given = parser.parse_args()
    if os.geteuid() != 0:
        print("test hosts need root", file=sys.stderr)
        return 1 if "CI" in os.environ else SKIPPED
    build = given.build.resolve()
    with ThreadPoolExecutor(given.at_once) as pool:
        if given.mutants is not None:
            return 0 if try_mutants(pool, build, given.seed, given.mutants or list(MUTANTS)) else 1
        return 0 if campaign(pool, build, given.seed, given.faults) else 1


if __name__ == "__main__":
    sys.exit(main())
