"""Counts a file's words with Dask's bag, on two worker processes. Prints the seconds."""

import os
import sys
import time

import dask_driver
import harness


def main() -> None:
    harness.isolate()
    from dask import bag

    dask_driver.Dask().start(2)
    began = time.perf_counter()
    words = bag.read_text(sys.argv[1], blocksize="64MB").map(str.split).flatten()
    words.frequencies().topk(10, key=1).compute()
    print(time.perf_counter() - began, flush=True)
    os._exit(0)  # the namespace takes the peer down


if __name__ == "__main__":
    main()
