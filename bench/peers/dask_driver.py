#!/usr/bin/env python3
"""Dask distributed: two worker processes share the slots as threads."""

from importlib import metadata

import harness


class Dask(harness.Peer):
    name = "dask"

    def version(self) -> str:
        return metadata.version("distributed")

    def start(self, slots: int) -> None:
        from distributed import Client, LocalCluster

        workers = 1 if slots % 2 else 2
        self.client = Client(
            LocalCluster(
                n_workers=workers,
                threads_per_worker=slots // workers,
                host="127.0.0.1",
                dashboard_address=None,
            )
        )

    def processes(self, argv: list[str], n: int) -> None:
        self.client.gather(self.client.map(harness.execute, [argv] * n, pure=False))

    def functions(self, n: int) -> None:
        self.client.gather(self.client.map(harness.noop, range(n), pure=False))

    def chain(self, argv: list[str], n: int) -> None:
        from dask import delayed

        last = None
        for _ in range(n):
            last = delayed(harness.execute, pure=False)(argv, last)
        self.client.compute(last, optimize_graph=False).result()  # no task fusion


if __name__ == "__main__":
    harness.main(Dask())
