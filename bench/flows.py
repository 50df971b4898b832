"""Flows beside Dask's bag and coreutils. Prints its own table, and exits with 1 on a miss."""

import base64
import itertools
import json
import os
import random
import re
import subprocess
import sys
from pathlib import Path

from figures import BUILD, heading, in_new_folder, report, seconds_of

HERE = Path(__file__).resolve().parent
GIGABYTE = 10**9
CHUNK = 64_000_000
COUNT_WORDS = "tr -s ' ' '\\n' <words | sort | uniq -c >counts"


def shell(code: str) -> str:
    done = subprocess.run(["bash", "-ec", code], check=True, stdout=subprocess.PIPE, text=True)
    return done.stdout


def timed(code: str) -> float:
    os.sync()
    return seconds_of(lambda: shell(code))


def write_words(name: str, size: int) -> None:
    """Ten words to a line, from 100,000 with Zipf's frequencies. No two chunks are alike."""
    chance = random.Random(1)
    letters = "abcdefghijklmnopqrstuvwxyz"
    words = ["".join(chance.choices(letters, k=chance.randint(2, 9))) for _ in range(100_000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    lines = [" ".join(chance.choices(words, cum_weights=weights, k=10)) for _ in range(500_000)]
    with open(name, "w") as file:
        while file.tell() < size:
            file.write("\n".join(chance.choices(lines, k=10_000)) + "\n")


def write_lines(name: str, size: int) -> None:
    """Random lines of 77 bytes."""
    chance = random.Random(2)
    with open(name, "wb") as file:
        while file.tell() < size:
            file.write(base64.encodebytes(chance.randbytes(57 * 10_000)))


def flow(program: str, source: str) -> tuple[float, float]:
    """Its seconds, and the peak memory of its largest task in MB."""
    shell("faust fs rm -rf /out; faust down; faust up --cores 2")
    seconds = timed(f"{program} {source} fs:/out")
    query = "select max(bytes) from faust.attempt, unnest(peak_memory) bytes"
    peak = shell(f"psql -At \"$(faust uri)\" -c '{query}'")
    shell("faust purge --app default")
    return seconds, int(peak) / 1e6


def scaling(title: str, program: str, small: str, large: str, rounds: int) -> bool:
    runs = [(flow(program, large), flow(program, small)) for _ in range(rounds)]
    met = report(f"{title}, s", [(big[0], little[0]) for big, little in runs], 12)
    return met & report("Their largest task, MB", [(b[1], s[1]) for b, s in runs], 1.1)


def word_count(rounds: int) -> bool:
    write_words("words", GIGABYTE)
    shell("faust fs put words /words --replicas 1")
    own = [flow("word-count", "fs:/words")[0] for _ in range(rounds)]
    dask = float(shell(f"{sys.executable} {HERE}/peers/dask_words.py $PWD/words"))
    coreutils = timed(COUNT_WORDS)
    shell("faust fs get /out - | cmp - <(awk '{ print $2 \"\\t\" $1 }' counts)")
    met = report("Word count of 1 GB, and Dask's bag, s", [(one, dask) for one in own], 0.2)
    met &= report("The same, and `tr`, `sort` and `uniq -c`", [(one, coreutils) for one in own], 1)
    shell("faust fs rm /words")
    local = [(flow("word-count", "words")[0], dask) for _ in range(rounds)]
    met &= report("From a local file, which is put first, and Dask's bag", local, 0.2)
    shell("faust fs put words /words --replicas 1")
    shell("for n in $(seq 10); do faust fs snapshot /words /tenfold/$n; done")
    title = "Word count of 10 GB, and of 1 GB"
    return met & scaling(title, "word-count", "fs:/words", "fs:/tenfold", rounds)


def sort(rounds: int) -> bool:
    write_lines("lines", 2 * GIGABYTE)
    shell("faust fs put lines /lines --replicas 1")
    gnu = "sort -S 512000000b --parallel 2 -T . lines >sorted"
    pairs = [(flow("bench-flows", "fs:/lines")[0], timed(gnu)) for _ in range(rounds)]
    shell("faust fs get /out - | cmp - sorted; rm sorted; faust fs rm /lines")
    met = report("Sorting 2 GB with 256 MB a worker, and GNU sort, s", pairs, 1.5)
    for name, chunks in (("small", 8), ("large", 80)):
        write_lines("lines", chunks * CHUNK)
        shell(f"faust fs put lines /{name} --replicas 1; rm lines")
    title = "Sorting 5.1 GB, and 0.51 GB"
    return met & scaling(title, "bench-flows", "fs:/small", "fs:/large", rounds)


def locality() -> None:
    """Runs on scripts/testbed, and prints the percentage."""
    for host in "abc":
        shell(f"{HERE.parent}/scripts/testbed add {host}; echo {host} cores=1 >>hosts.txt")
    os.environ["FAUST_HOME"] = os.path.abspath("spread")
    write_words("words", GIGABYTE)
    try:
        shell("faust up --cores 0 --hosts hosts.txt; faust fs put words /words --replicas 1")
        log = shell("word-count fs:/words fs:/out; faust logs flow")
        print(json.dumps(int(re.findall(r"(\d+)% of it", log)[0])))
    finally:
        shell("faust down")


def main() -> None:
    folders = [BUILD / "bin", BUILD / "examples", BUILD / "bench", shell("pg_config --bindir")[:-1]]
    os.environ |= {"LC_ALL": "C", "PATH": ":".join([*map(str, folders), os.environ["PATH"]])}
    with in_new_folder():
        if sys.argv[1] == "locality":
            return locality()
        rounds = int(sys.argv[1])
        heading("Flows")
        met = True
        for part in (word_count, sort):
            os.environ["FAUST_HOME"] = os.path.abspath(part.__name__)
            try:
                met &= part(rounds)
            finally:
                shell('faust down; rm -rf "$FAUST_HOME" words lines')
        local = int(
            shell(f"{HERE.parent}/scripts/testbed run {sys.executable} {HERE}/flows.py locality")
        )
        title = "Map input that is not read locally, on three hosts with one copy, %"
        met &= report(title, [(100 - local, 100)], 0.1)
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
