"""Workflows replayed on test hosts with slowed links, beside their plans. Runs on scripts/testbed.

Prints rows as hosts.py does. The workflows are the example's, and those in FAUST_SHARED.
"""

import json
import os
import tempfile
from pathlib import Path

from hosts import FAUST, ROOT, TESTBED, Rows, output, seconds_for, start

# Name, cores and speed. A replayed task sleeps, so the hosts can have more cores than the machine.
HOSTS = [("desk", 4, 1.0), ("node1", 4, 1.5), ("node2", 4, 2.0)]
MEGABITS = 40
# What TCP and TLS leave of a link's rate.
PAYLOAD_SHARE = 0.95
SHARED_SCALES = {"srasearch": 0.005, "epigenomics": 0.04, "soykb": 0.005, "cycles": 0.1}


def bring_up() -> None:
    lines = [f'<link from="bed" to="bed" bandwidth="{MEGABITS * PAYLOAD_SHARE}Mbit/s"/>']
    for name, cores, speed in HOSTS:
        output(TESTBED, "add", name)
        lines.append(
            f'<host name="{name}" url="ssh://{name}" site="bed" cores="{cores}" speed="{speed}"/>'
        )
    Path("hosts.xml").write_text(f"<hosts>{''.join(lines)}</hosts>")
    start("home", 0)
    output(FAUST, "up", "--hosts", "hosts.xml")
    for name, _, _ in HOSTS:
        output(TESTBED, "limit", name, f"{MEGABITS}mbit")


def replay(name: str, file: Path, scale: float) -> Rows:
    job = output(FAUST, "submit", "--hold", "-J", name, str(file), "--replay", str(scale))
    planned = json.loads(output(FAUST, "plan", "--json", job))["makespan_s"]
    output(FAUST, "release", job)
    measured = seconds_for(lambda: output(FAUST, "wait", "-q", job))
    output(FAUST, "purge", job)
    title = f"Replay of {name} at {scale:g}, and its plan, s"
    return {title: {"measured": measured, "against": planned, "least": 0.85, "limit": 1.15}}


def main() -> None:
    os.environ.pop("FAUST_STORE", None)
    workflows = [("survey", ROOT / "examples/workflow/survey.json", 0.15)]
    if shared := os.environ.get("FAUST_SHARED"):
        folder = Path(shared).resolve() / "conformance/workflows"
        workflows += [(n, next(folder.glob(f"{n}-*")), s) for n, s in SHARED_SCALES.items()]
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        bring_up()
        rows: Rows = {}
        for workflow in workflows:
            rows |= replay(*workflow)
        output(FAUST, "down")
    print(json.dumps(rows))


if __name__ == "__main__":
    main()
