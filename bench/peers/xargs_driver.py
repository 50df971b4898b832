#!/usr/bin/env python3
"""xargs -P: the floor for spawning processes. Its chain is -P1."""

import subprocess

import harness


class Xargs(harness.Peer):
    name = "xargs"
    in_driver = resident = False

    def version(self) -> str:
        return harness.output("xargs", "--version").splitlines()[0].split()[-1]

    def processes(self, argv: list[str], n: int, slots: int | None = None) -> None:
        subprocess.run(
            ["xargs", f"-P{slots or self.slots}", "-I{}", *argv], input=b"x\n" * n, check=True
        )

    def chain(self, argv: list[str], n: int) -> None:
        self.processes(argv, n, slots=1)


if __name__ == "__main__":
    harness.main(Xargs())
