"""Half an hour of mixed work, which is to end as it began. Exits with 1 on a miss."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from figures import BUILD, faust, heading, in_new_folder, report, seconds_of
from usage import descriptors, megabytes, processes_of

SECONDS = int(os.environ.get("FAUST_SOAK_SECONDS", 1800))


def one_turn(calls: subprocess.Popen[str]) -> None:
    assert calls.stdin and calls.stdout
    for line in ("calls 2000", "map 20000"):
        print(line, file=calls.stdin, flush=True)
        assert calls.stdout.readline() == "done\n"
    faust("run", "--array=1-1000", "--", "true")
    made = faust(
        "submit", "--array=1-100", "--out=part-{}", "--shell", "--", "seq {} | tee part-{}"
    )
    faust("run", "--after-each", made, "--array=1-100", "--", "cat", "part-{}")
    faust("run", "--gang=2", "--", "true")
    faust("cancel", faust("submit", "--", "sleep", "60"))
    faust("tuple", "put", "hosted", "key", *map(str, range(100)))
    faust("tuple", "get", "hosted", "key", "-n", "100")
    faust("fs", "put", "lines", "/lines")
    faust("fs", "get", "/lines", "-")


def main() -> None:
    heading("Soak")
    samples = []
    with in_new_folder():
        Path("lines").write_text("a line\n" * 100_000)
        faust("up", "--cores", "2")
        faust("tuple", "create", "hosted", "--shards=2")
        pipe = subprocess.PIPE
        with subprocess.Popen(
            [BUILD / "bench/bench-calls"], stdin=pipe, stdout=pipe, text=True
        ) as calls:
            end = time.monotonic() + SECONDS
            while time.monotonic() < end:
                seconds = seconds_of(lambda: one_turn(calls))
                floor = seconds_of(lambda: os.system("seq 500 | xargs -n1 -P2 true"))
                agent, store = processes_of("faust"), processes_of("postgres")
                application = [Path(f"/proc/{calls.pid}")]
                everyone = [*agent, *store, *application]
                samples.append(
                    (
                        seconds / floor,
                        *map(megabytes, (agent, store, application)),
                        descriptors(everyone),
                    )
                )
        faust("down")

    titles = [
        f"A turn's time over xargs's, in the last and the second fifth of {len(samples)} turns",
        "Memory of the agent and its helpers, MB",
        "Of PostgreSQL, without its buffers",
        "Of the application",
        "Descriptors of all",
    ]
    fifth = len(samples) // 5
    met = True
    for title, column in zip(titles, zip(*samples, strict=True), strict=True):
        late, early = map(statistics.median, (column[-fifth:], column[fifth : 2 * fifth]))
        met &= report(title, [(late, early)], most=1.1)
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
