#!/usr/bin/env python3
"""Parsl HighThroughputExecutor, with its debug log and encryption off."""

from importlib import metadata

import harness


class Parsl(harness.Peer):
    name = "parsl-htex"
    warm_rounds = 4

    def version(self) -> str:
        return metadata.version("parsl")

    def start(self, slots: int) -> None:
        import parsl
        from parsl.providers import LocalProvider

        executor = parsl.HighThroughputExecutor(
            address="127.0.0.1",  # naming it turns address probing off
            max_workers_per_node=slots,
            cores_per_worker=1 / slots,
            encrypted=False,
            provider=LocalProvider(init_blocks=1, min_blocks=1, max_blocks=1),
        )
        parsl.load(
            parsl.Config(
                executors=[executor],
                usage_tracking=0,
                initialize_logging=False,
                strategy="none",
                strategy_period=0.5,
            )
        )  # the first poll starts the workers
        self.execute = parsl.python_app(harness.execute)
        self.noop = parsl.python_app(harness.noop)

    def processes(self, argv: list[str], n: int) -> None:
        for future in [self.execute(argv) for _ in range(n)]:
            future.result()

    def functions(self, n: int) -> None:
        for future in [self.noop() for _ in range(n)]:
            future.result()

    def chain(self, argv: list[str], n: int) -> None:
        last = self.execute(argv)
        for _ in range(n - 1):
            last = self.execute(argv, last)
        last.result()


if __name__ == "__main__":
    harness.main(Parsl())
