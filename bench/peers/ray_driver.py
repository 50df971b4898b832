#!/usr/bin/env python3
"""Ray Core tasks on one node."""

import os
from importlib import metadata
from pathlib import Path

import harness


class Ray(harness.Peer):
    name = "ray"
    warm_rounds = 4

    def version(self) -> str:
        return metadata.version("ray")

    def start(self, slots: int) -> None:
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # no address detection
        # Without this file Ray probes cloud metadata services, even with usage
        # statistics off. HOME is the run's scratch folder.
        (Path.home() / "ray_bootstrap_config.yaml").write_text("{}\n")
        import ray

        ray.init(
            address="local",
            num_cpus=slots,
            num_gpus=0,
            include_dashboard=False,
            _node_ip_address="127.0.0.1",
            object_store_memory=256 << 20,
        )
        self.get = ray.get
        self.execute = ray.remote(harness.execute).remote
        self.noop = ray.remote(harness.noop).remote

    def processes(self, argv: list[str], n: int) -> None:
        self.get([self.execute(argv) for _ in range(n)])

    def functions(self, n: int) -> None:
        self.get([self.noop() for _ in range(n)])

    def chain(self, argv: list[str], n: int) -> None:
        last = None
        for _ in range(n):
            last = self.execute(argv, last)
        self.get(last)


if __name__ == "__main__":
    harness.main(Ray())
