"""One round on a new store and new hosts: round.py BUILD SEED FAULTS [MUTANT]. Prints JSON."""

import contextlib
import json
import sys
import tempfile
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import aftermath
import checker
import faults
import mutants
from bed import Bed
from load import Application

APPLICATIONS = 2


def work_under_faults(bed: Bed, seed: int, count: int) -> None:
    over = threading.Event()
    with ThreadPoolExecutor() as pool:
        applications = [
            pool.submit(Application(bed, n, seed).work_until, over) for n in range(APPLICATIONS)
        ]
        try:
            faults.inflict(bed, seed, count)
        finally:
            over.set()
    for application in applications:
        application.result()


def main() -> None:
    build, seed, count = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    mutant = sys.argv[4] if len(sys.argv) > 4 else None
    with contextlib.ExitStack() as cleanup:
        folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="chaos-"))
        bed = Bed(Path(folder), build, cleanup)
        if mutant:
            mutants.install(bed, mutant)
        try:
            work_under_faults(bed, seed, count)
            found = aftermath.read(bed, patience=20 if mutant else 120)
        finally:
            bed.save_evidence(build / f"chaos/rounds/{mutant or seed}")
        aftermath.shut_down(bed, found)
        outcome = {
            "faults": Counter(words[0] for words in bed.journal.of("fault")),
            "jobs": len(bed.journal.of("accepted")),
            "tasks": len(found.results),
            "retried": +found.retried,
            "lost_spaces": len(found.lost_spaces),
            "broken": checker.check(bed.journal, found),
        }
    print(json.dumps(outcome))


if __name__ == "__main__":
    main()
