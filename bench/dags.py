"""DAGMan workflows beside FAUST itself. Prints its own table, and exits with 1 on a miss."""

import ctypes
import os
import sys
import time
from pathlib import Path

from figures import BUILD, faust, heading, in_new_folder, report, seconds_of

HOPS = 1000


def write_dag(nodes: int, width: int, more: str = "") -> None:
    """Each node has its own VARS, and waits for up to two nodes of the layer before."""
    lines = [f'JOB n{n} true.sub\nVARS n{n} item="{n}"' for n in range(nodes)]
    for n in range(width, nodes):
        parents = {n - width, n - width + (n + 1) % width - n % width}
        lines.append(f"PARENT {' '.join(f'n{parent}' for parent in parents)} CHILD n{n}")
    Path("bench.dag").write_text("\n".join([*lines, more]))


def submission(nodes: int) -> float:
    os.environ["FAUST_HOME"] = os.path.abspath(f"home-{time.monotonic_ns()}")
    write_dag(nodes, 100)
    faust("up", "--cores", "0")
    try:
        return seconds_of(lambda: faust("submit", "bench.dag"))
    finally:
        faust("down")


def chains(rounds: int) -> list[tuple[float, float, float]]:
    """Milliseconds a hop: of plain nodes, of nodes with a POST script, and of W4."""
    os.environ["FAUST_HOME"] = os.path.abspath("home")
    faust("up", "--cores", "2")
    library = ctypes.CDLL(str(BUILD / "lib/libfaust_bench_driver.so"))
    command = (ctypes.c_char_p * 2)(b"/bin/true", None)

    def of_dag(hops: int, more: str = "") -> float:
        write_dag(hops, 1, more)
        return seconds_of(lambda: faust("run", "bench.dag")) * 1000 / hops

    def of_w4() -> float:
        return seconds_of(lambda: library.run_chain(command, ctypes.c_long(HOPS))) * 1000 / HOPS

    try:
        scripts = "SCRIPT POST ALL_NODES /bin/true"
        return [(of_dag(HOPS), of_dag(50, scripts), of_w4()) for _ in range(rounds + 1)][1:]
    finally:
        faust("down")


def main() -> None:
    rounds = int(sys.argv[1])
    heading("DAGs")
    with in_new_folder():
        Path("true.sub").write_text("executable = /bin/true\narguments = $(item)\nqueue\n")
        hops = chains(3 * rounds)
        met = report("A chain of 1,000 nodes, and W4, ms a hop", [(h[0], h[2]) for h in hops], 1.2)
        report("A chain of 50 nodes with POST scripts", [(h[1], h[2]) for h in hops], None)
        sizes = [(submission(100_000), submission(10_000)) for _ in range(rounds)]
        met &= report("`faust submit` of 100,000 nodes, and of 10,000, s", sizes, 12)
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
