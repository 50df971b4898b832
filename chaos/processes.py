"""The processes on the test bed. They are told by their namespace, so no other is ever touched."""

import contextlib
import os
import select
import signal
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

HOSTS_USER = 2001


@dataclass(frozen=True)
class Process:
    handle: int  # a pidfd, since a pid may be given out again
    role: str
    command: str

    def send(self, number: signal.Signals) -> None:
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(self.handle, number)

    def __del__(self) -> None:
        os.close(self.handle)


def role_of(folder: Path, words: list[str]) -> str | None:
    name = (folder / "comm").read_text().strip()
    variables = (folder / "environ").read_bytes()
    if name in ("faust-nursery", "faust-shepherd"):
        return name.removeprefix("faust-")
    if b"FAUST_WORKER=" in variables:
        return "worker"
    if b"FAUST_JOB_ID=" in variables:
        return "task"
    if name == "postgres":
        return "backend" if words[0].startswith("postgres:") else "postmaster"
    if words[-1] in ("--gate", "--keeper"):
        return words[-1].removeprefix("--")
    if any(word.endswith("faust-agent") for word in words[:5]):
        return "agent"
    if name in ("faust", "chaos-calls"):
        return "application"
    return "other" if folder.stat().st_uid == HOSTS_USER else None


def beside(pid: int, roles: Collection[str] = ()) -> list[Process]:
    """Those in the network namespace of that process: with one of the roles, or with any."""
    found = []
    network = os.readlink(f"/proc/{pid}/ns/net")
    for folder in sorted(Path("/proc").glob("[0-9]*"), key=lambda one: int(one.name)):
        with contextlib.suppress(OSError), contextlib.ExitStack() as unless_wanted:
            handle = os.pidfd_open(int(folder.name))
            unless_wanted.callback(os.close, handle)
            if os.readlink(folder / "ns/net") != network:
                continue
            words = (folder / "cmdline").read_text(errors="replace").rstrip("\0").split("\0")
            role = role_of(folder, words)
            if role and (not roles or role in roles):
                unless_wanted.pop_all()
                found.append(Process(handle, role, " ".join(words)))
    return found


def outliving(processes: list[Process], seconds: float) -> list[Process]:
    end = time.monotonic() + seconds
    return [
        process
        for process in processes
        if not select.select([process.handle], [], [], max(end - time.monotonic(), 0))[0]
    ]
