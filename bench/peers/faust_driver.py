#!/usr/bin/env python3
"""FAUST through its C++ API, with the embedded store and durable commits.

FAUST_BENCH_HOME names a store that was made earlier; otherwise this is a first use.
FAUST_BENCH_JOBS submits each task as a job of its own, not as a member of one group.
FAUST_BENCH_MAP makes the function calls one map.
"""

import ctypes
import os
import subprocess
from pathlib import Path

import harness

BUILD = Path(__file__).resolve().parents[2] / "build"
FAUST = str(BUILD / "bin/faust")


class Faust(harness.Peer):
    name = "faust"
    caller: subprocess.Popen[bytes] | None = None

    def version(self) -> str:
        return harness.output(FAUST, "--version").split()[-1]

    def start(self, slots: int) -> None:
        os.environ.pop("FAUST_STORE", None)
        os.environ["FAUST_HOME"] = os.environ.get("FAUST_BENCH_HOME", os.path.abspath("faust"))
        harness.output(FAUST, "up", "--cores", str(slots))
        self.library = ctypes.CDLL(str(BUILD / "lib/libfaust_bench_driver.so"))
        self.run_many = "run_jobs" if os.environ.get("FAUST_BENCH_JOBS") else "run_group"

    def call(self, function: str, argv: list[str], n: int) -> None:
        words = (ctypes.c_char_p * (len(argv) + 1))(*map(os.fsencode, argv), None)
        if getattr(self.library, function)(words, ctypes.c_long(n)):
            raise RuntimeError("a task failed")

    def processes(self, argv: list[str], n: int) -> None:
        self.call("run_jobs" if n == 1 else self.run_many, argv, n)

    def functions(self, n: int) -> None:
        if self.caller is None:
            self.caller = subprocess.Popen(
                [BUILD / "bench/bench-calls"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
            )
        assert self.caller.stdin and self.caller.stdout
        form = "map" if os.environ.get("FAUST_BENCH_MAP") else "calls"
        os.write(self.caller.stdin.fileno(), f"{form} {n}\n".encode())
        if not self.caller.stdout.readline():
            raise RuntimeError("a call failed")

    def chain(self, argv: list[str], n: int) -> None:
        self.call("run_chain", argv, n)


if __name__ == "__main__":
    harness.main(Faust())
