"""Deployment and transfers beside scp, and W1 far from the store. It runs on scripts/testbed.

Prints a JSON object of rows. Each has what was measured, what it is held against, and the limit
of their ratio, if there is one.
"""

import json
import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FAUST = str(ROOT / "build/bin/faust")
TESTBED = str(ROOT / "scripts/testbed")
SSH = Path.home() / ".ssh"
GIGABYTE = 10**9
W1_TASKS = 3000

Rows = dict[str, dict[str, float]]


def output(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def on_host(host: str, code: str) -> str:
    return output(TESTBED, "exec", host, "ada", "bash", "-ec", code)


def seconds_for(action: Callable[[], object]) -> float:
    began = time.monotonic()
    action()
    return time.monotonic() - began


def start(home: str, cores: int) -> None:
    os.environ["FAUST_HOME"] = os.path.abspath(home)
    output(FAUST, "up", "--cores", str(cores))


def deploy(lines: list[str]) -> str:
    Path("hosts.txt").write_text("\n".join(lines))
    return output(FAUST, "up", "--hosts", "hosts.txt")


def deployment() -> Rows:
    hosts = [f"node{n}" for n in range(16)]
    for host in hosts:
        output(TESTBED, "add", host)
    start("deployment", 0)
    # Packing is done once for each build, and scp is not charged for it either.
    output(TESTBED, "add", "first")
    output(FAUST, "host", "probe", "first")
    bundle = str(next(Path(os.environ["FAUST_BUNDLE_CACHE"]).glob("agent-*.tar.*")))

    def copy() -> None:
        command = ["scp", "-q", "-F", str(SSH / "config"), bundle]
        copies = [subprocess.Popen([*command, f"{host}:"]) for host in hosts]
        if any([copy.wait() for copy in copies]):
            raise RuntimeError("scp failed")

    scp = seconds_for(copy)
    first = seconds_for(lambda: deploy(hosts))
    output(FAUST, "down")
    said: list[str] = []
    second = seconds_for(lambda: said.append(deploy(hosts)))
    if "copied" in said[0]:
        raise RuntimeError(f"a second `up` copied something:\n{said[0]}")
    output(FAUST, "down")
    for host in hosts:
        output(TESTBED, "kill", host)
    return {
        "16 hosts take work, and parallel scp of the bundle, s": {
            "measured": first,
            "against": scp,
            "limit": 2,
        },
        "The same after `faust down`, copying nothing": {"measured": second, "against": scp},
    }


def peak_megabytes(host: str) -> float:
    pid = output(FAUST, "advert", "get", f"/resources/{host}/description", "pid")
    return int(on_host(host, f"awk '/VmHWM/ {{print $2}}' /proc/{pid}/status")) * 1024 / 1e6


def hand_over(route: str, source_line: str) -> tuple[float, float]:
    """From the end of the parent's command to the start of the child's, and the agents' memory."""
    start(route, 0)
    deploy([source_line, "target"])
    on_host("source", "cp big moved; sync")
    now = "date +%s.%N"
    submit = [FAUST, "submit", "--shell"]
    parent = output(*submit, "--hold", "--on", "source", "--out", "big", f"mv ~/moved big; {now}")
    child = output(*submit, "--on", "target", "--after", parent, f"{now}; sha256sum <big")
    output(FAUST, "release", parent)
    output(FAUST, "wait", "-q", child)
    ended, started, digest, _ = output(FAUST, "logs", parent, child).split()
    if digest != on_host("source", "cat digest").split()[0]:
        raise RuntimeError("the file arrived changed")
    memory = max(peak_megabytes("source"), peak_megabytes("target"))
    output(FAUST, "down")
    for host in ("source", "target"):
        on_host(host, "rm -rf .local/state/faust/agents")
    return float(started) - float(ended), memory


def transfer() -> Rows:
    for host in ("source", "target"):
        output(TESTBED, "add", host)
    key = next(
        path for path in SSH.iterdir() if path.with_suffix(".pub").exists() and not path.suffix
    )
    for name, content in (("key", key), ("known_hosts", SSH / "known_hosts")):
        on_host("source", f"umask 077; echo {shlex.quote(content.read_text())} >.ssh/{name}")
    on_host("source", f"head -c {GIGABYTE} /dev/urandom | tee big | sha256sum >digest; sync")
    scp = seconds_for(lambda: on_host("source", "scp -q -i .ssh/key big target:"))
    on_host("target", "rm big")
    direct, direct_memory = hand_over("direct", "source")
    relayed, relayed_memory = hand_over("relayed", "source peer_port=0")
    on_host("source", "rm big")
    return {
        "1 GB from a parent to its child on another host, and scp, s": {
            "measured": direct,
            "against": scp,
            "limit": 1.2,
        },
        "The same through the store": {"measured": relayed, "against": scp},
        "An agent's peak memory in either, and its allowance, MB": {
            "measured": max(direct_memory, relayed_memory),
            "against": 100,
            "limit": 1,
        },
    }


def w1_seconds(host: str) -> float:
    command = [FAUST, "submit", "--on", host, "--array", f"1-{W1_TASKS}", "--", "/bin/true"]
    return seconds_for(lambda: output(FAUST, "wait", "-q", output(*command)))


def distance() -> Rows:
    start("distance", 2)
    local = w1_seconds(os.uname().nodename)
    rows: Rows = {}
    for round_trip in (50, 100):
        host = f"far{round_trip}"
        output(TESTBED, "add", host)
        output(TESTBED, "delay", host, str(round_trip))
        deploy([f"{host} cores=2"])
        rows[f"W1 with a round trip of {round_trip} ms to the store, and beside it, s"] = {
            "measured": w1_seconds(host),
            "against": local,
            "limit": 2,
        }
    output(FAUST, "down")
    return rows


def main() -> None:
    os.environ.pop("FAUST_STORE", None)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["FAUST_BUNDLE_CACHE"] = os.path.abspath("bundles")
        print(json.dumps(deployment() | transfer() | distance()))


if __name__ == "__main__":
    main()
