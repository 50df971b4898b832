#!/usr/bin/env python3
"""Runs clang-tidy on the given sources of a developer's build, several to a run.

Most of a run goes on the standard headers, so sources with the same flags are checked as one,
unless they declare the same name. A batch that has any finding is checked again file by file.
"""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

LARGEST_BATCH = 16
DECLARATION = re.compile(
    r"^(?:struct|class|enum(?: class)?) (\w+)|^using (\w+) =|^(?!using |namespace |TEST|FAUST_)"
    r"[\w\[][^(={\n]*?[ *&](\w+)(?:[({;]| =)",
    re.MULTILINE,
)
GCC_HEADERS = re.compile(r" -fpch-preprocess| -Winvalid-pch| -include \S*cmake_pch.hxx")
TIDY = ["clang-tidy", "-p", "build/lint", "--quiet", "--extra-arg=-Wno-unknown-warning-option"]


@dataclass
class Batch:
    flags: str
    files: list[Path] = field(default_factory=list)
    names: set[str] = field(default_factory=set)


def flags_by_file() -> dict[Path, str]:
    """Also saves the commands without GCC's precompiled headers, which clang cannot read."""
    commands = json.loads(Path("build/compile_commands.json").read_text())
    for one in commands:
        one["command"] = GCC_HEADERS.sub("", one["command"])
    Path("build/lint").mkdir(exist_ok=True)
    Path("build/lint/compile_commands.json").write_text(json.dumps(commands))
    return {Path(one["file"]): one["command"].split(" -o ")[0] for one in commands}


def batches_of(files: list[Path]) -> list[Batch]:
    flags = flags_by_file()
    batches: list[Batch] = []
    for file in files:
        names = {"".join(found) for found in DECLARATION.findall(file.read_text())}
        own = flags.get(file, str(file))
        open_ones = (b for b in batches if b.flags == own and len(b.files) < LARGEST_BATCH)
        batch = next((b for b in open_ones if not b.names & names), None)
        if batch is None:
            batches.append(batch := Batch(own))
        batch.files.append(file)
        batch.names |= names
    return sorted(batches, key=lambda b: -len(b.files))


def findings_in(files: list[Path]) -> str:
    together = [f"--extra-arg=-include{file}" for file in files[1:]]
    if together:
        # One file's locals may hide another's constants.
        together += ["--extra-arg=-Wno-shadow", "--checks=-bugprone-suspicious-include"]
    done = subprocess.run([*TIDY, *together, files[0]], capture_output=True, text=True)
    if done.returncode == 0:
        return ""
    if len(files) == 1:
        return done.stdout or done.stderr
    blamed = [file for file in files if re.search(rf"{re.escape(str(file))}:.*error", done.stdout)]
    apart = blamed or files
    others = [file for file in files if file not in apart]
    return "".join(findings_in(some) for some in [*([file] for file in apart), others] if some)


def main() -> None:
    batches = batches_of([Path(name).resolve() for name in sys.argv[1:]])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        has_findings = False
        for findings in pool.map(lambda batch: findings_in(batch.files), batches):
            print(findings, end="", flush=True)
            has_findings |= bool(findings)
    sys.exit(1 if has_findings else 0)


if __name__ == "__main__":
    main()
