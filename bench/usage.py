"""What the processes of the present FAUST_HOME use."""

import contextlib
import os
from pathlib import Path


def processes_of(name: str) -> list[Path]:
    """Those whose names start so. The server is told by its folder, and the rest by a variable."""
    home = os.environ["FAUST_HOME"]
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "comm").read_text().startswith(name) and (
                os.readlink(process / "cwd").startswith(home + "/")
                or f"FAUST_HOME={home}\0".encode() in (process / "environ").read_bytes()
            ):
                found.append(process)
    return found


def lines_of(processes: list[Path], file: str) -> list[str]:
    lines = []
    for process in processes:
        with contextlib.suppress(OSError):
            lines += (process / file).read_text().splitlines()
    return lines


def cpu_seconds(processes: list[Path]) -> float:
    """With that of their ended children."""
    fields = (line.rsplit(") ", 1)[1].split() for line in lines_of(processes, "stat"))
    return sum(int(ticks) for one in fields for ticks in one[11:15]) / os.sysconf("SC_CLK_TCK")


def megabytes(processes: list[Path]) -> float:
    """Their own memory, without files and PostgreSQL's buffers, which fill up to a fixed size."""
    lines = lines_of(processes, "smaps_rollup")
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss_Anon:")) * 1024 / 1e6


def descriptors(processes: list[Path]) -> int:
    count = 0
    for process in processes:
        with contextlib.suppress(OSError):
            count += len(os.listdir(process / "fd"))
    return count
