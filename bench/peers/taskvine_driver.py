#!/usr/bin/env python3
"""TaskVine: an unnamed manager (so no catalog) and one worker."""

import shlex
import subprocess

import harness


class TaskVine(harness.Peer):
    name = "taskvine"

    def version(self) -> str:
        return harness.output("vine_worker", "--version").split()[2]

    def start(self, slots: int) -> None:
        import ndcctools.taskvine as vine

        self.Task = vine.Task
        self.manager = vine.Manager(port=0)
        subprocess.Popen(
            [
                "vine_worker",
                f"--cores={slots}",
                "--workspace=worker",
                "127.0.0.1",
                str(self.manager.port),
            ]
        )

    def drain(self) -> None:
        while not self.manager.empty():
            task = self.manager.wait(5)
            if task and not task.successful():
                raise RuntimeError(f"task failed: {task.result}")

    def processes(self, argv: list[str], n: int) -> None:
        for _ in range(n):
            self.manager.submit(self.Task(shlex.join(argv), cores=1))
        self.drain()

    def chain(self, argv: list[str], n: int) -> None:
        previous = None
        for _ in range(n):  # dependencies are files that stay on the worker
            task = self.Task(shlex.join(argv) + " > out", cores=1)
            if previous is not None:
                task.add_input(previous, "in")
            previous = self.manager.declare_temp()
            task.add_output(previous, "out")
            self.manager.submit(task)
        self.drain()


if __name__ == "__main__":
    harness.main(TaskVine())
