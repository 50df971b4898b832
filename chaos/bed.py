"""A store and its test hosts, each on a disk of its own. For use under `scripts/testbed run`."""

import contextlib
import json
import os
import shutil
import subprocess
from collections.abc import Collection
from pathlib import Path
from typing import Any

import processes
from journal import Journal

SOURCES = Path(__file__).resolve().parent
HERE = "here"
HOSTS = ["ash", "birch", "cedar", "dogwood"]
WITH_FALSE_CLOCKS = HOSTS[:2]
CORES = 2
LEASE = "4s"
DISK_SIZE = "2G"


def run(*command: object, check: bool = True, timeout: float = 120) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=timeout)
    if check and done.returncode != 0:
        raise RuntimeError(f"{command} ended with {done.returncode}: {done.stderr}")
    return done.stdout.strip()


def testbed(*words: object) -> str:
    return run(SOURCES.parent / "scripts/testbed", *words)


class Bed:
    def __init__(self, folder: Path, build: Path, cleanup: contextlib.ExitStack) -> None:
        self.folder = folder
        self.shared = folder / "shared"
        folder.chmod(0o711)
        for name in ("cores", "editions", "gangs", "clocks"):
            (self.shared / name).mkdir(parents=True)
            (self.shared / name).chmod(0o777)
        self.journal = Journal(self.shared / "journal")
        for machine in (HERE, *HOSTS):
            self.disk(machine).mkdir()
            run("mount", "-t", "tmpfs", "-o", f"size={DISK_SIZE}", "disk", self.disk(machine))
            cleanup.callback(run, "umount", "--lazy", self.disk(machine))
        for host in HOSTS:
            self.add_host(host)

        (folder / "application").mkdir()
        os.chdir(folder / "application")
        shutil.copy(SOURCES / "task", ".")
        os.environ.pop("FAUST_STORE", None)
        os.environ["FAUST_HOME"] = str(self.disk(HERE) / "faust")
        os.environ["FAUST_BUNDLE_CACHE"] = str(build / "chaos/bundles")
        os.environ["PATH"] = f"{build}/bin:{build}/chaos:{os.environ['PATH']}"
        lines = [f"{host} cores={CORES} folder={self.disk(host)}/faust\n" for host in HOSTS]
        Path("hosts.txt").write_text("".join(lines))
        run("faust", "up", "--cores=0", f"--lease={LEASE}", "--grace=1s", "--hosts=hosts.txt")
        self.uri = run("faust", "uri")

    def add_host(self, host: str) -> None:
        testbed("add", host, "--share", self.shared, "--share", self.disk(host))
        for core in range(CORES):
            (self.shared / f"cores/{host}.{core}").touch()
        if host in WITH_FALSE_CLOCKS:
            self.set_clock(host, 0)
            library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
            (Path(testbed("home", host)) / ".bashrc").write_text(
                f"export LD_PRELOAD={library} DONT_FAKE_MONOTONIC=1 NO_FAKE_STAT=1"
                f" FAKETIME_TIMESTAMP_FILE={self.shared}/clocks/{host} FAKETIME_CACHE_DURATION=1\n"
            )

    def disk(self, machine: str) -> Path:
        return self.folder / machine

    def set_clock(self, host: str, offset: int) -> None:
        draft = self.shared / f"clocks/{host}.new"
        draft.write_text(f"{offset:+}\n")
        draft.rename(draft.with_suffix(""))

    def processes(self, machine: str, roles: Collection[str] = ()) -> list[processes.Process]:
        init = Path(os.environ["TESTBED"], "hosts", machine, "pid")
        try:
            return processes.beside(
                os.getpid() if machine == HERE else int(init.read_text()), roles
            )
        except (FileNotFoundError, ValueError):  # the host is off
            return []

    def psql(self, command: str) -> str:
        return run("psql", self.uri, "-qAtc", command)

    def rows(self, query: str) -> list[dict[str, Any]]:
        return list(json.loads(self.psql(f"select coalesce(json_agg(r), '[]') from ({query}) r")))

    def save_evidence(self, to: Path) -> None:
        shutil.rmtree(to, ignore_errors=True)
        to.mkdir(parents=True)
        shutil.copy(self.journal.path, to)
        for machine in (HERE, *HOSTS):
            for log in self.disk(machine).rglob("*.log"):
                shutil.copy(log, to / f"{machine}-{log.name}")
        run("pg_dump", self.uri, "--data-only", "-f", to / "store.sql", check=False)
