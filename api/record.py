"""Records what a program may rely on, and writes docs/commands.md. Needs a build.

Lines are only ever added. With --check nothing is written, and a line that is missing from the
record is a mistake too.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import commands
import headers

ROOT = Path(__file__).resolve().parents[1]
FAUST = ROOT / "build/bin/faust"
COLUMNS = """
  select format('%s: column %s, %s %s', c.relname, a.attnum, a.attname, a.atttypid::regtype)
  from pg_class c join pg_attribute a on a.attrelid = c.oid and a.attnum > 0
  where c.relnamespace = 'faust_views'::regnamespace"""


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def columns_of_views() -> set[str]:
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o711)
        os.environ.pop("FAUST_STORE", None)
        os.environ["FAUST_HOME"] = f"{folder}/home"
        try:
            return set(output("psql", output(FAUST, "uri").strip(), "-Atc", COLUMNS).splitlines())
        finally:
            subprocess.run([FAUST, "down"], capture_output=True)


def in_order(lines: set[str]) -> str:
    def by_numbers(line: str) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(4), line)

    return "".join(line + "\n" for line in sorted(lines, key=by_numbers))


def main() -> int:
    catalogue = commands.read(output(FAUST, "--manual"))
    files = {ROOT / "docs/commands.md": commands.reference(catalogue)}
    problems = []
    for name, present in {
        "library.txt": headers.promises(ROOT),
        "commands.txt": commands.promises(catalogue),
        "views.txt": columns_of_views(),
    }.items():
        path = ROOT / "api" / name
        recorded = set(path.read_text().splitlines()) if path.exists() else set()
        problems += [f"api/{name} promises what is gone: {one}" for one in recorded - present]
        files[path] = in_order(recorded | present)
    for path, content in files.items():
        if sys.argv[1:] != ["--check"]:
            path.write_text(content)
        elif path.read_text() != content:
            problems.append(f"{path.relative_to(ROOT)} is behind; run: python3 api/record.py")
    print(*sorted(problems), sep="\n", end="\n" if problems else "", file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
