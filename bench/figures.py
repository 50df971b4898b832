"""What the benchmarks that print their own tables have in common."""

import contextlib
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / "build"


def faust(*words: str) -> str:
    done = subprocess.run([BUILD / "bin/faust", *words], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"faust {' '.join(words)} failed:\n{done.stderr[-2000:]}")
    return done.stdout.strip()


@contextlib.contextmanager
def in_new_folder() -> Iterator[None]:
    """Which has FAUST_HOME too."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o711)
        os.chdir(folder)
        os.environ.pop("FAUST_STORE", None)
        os.environ["FAUST_HOME"] = os.path.abspath("home")
        yield


@contextlib.contextmanager
def running(*command: str | Path) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, process_group=0
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def finished_array(tasks: int) -> int:
    """Each task has rows of its own, as when all write output; one in a hundred fails."""
    job = int(faust("submit", "--array", f"1-{tasks}", "--hold", "--", "expr", "{}", "%", "100"))
    script = str(Path(__file__).with_name("finish_job.sql"))
    command = ["psql", faust("uri"), "-qv", "ON_ERROR_STOP=1", "-v", f"job={job}", "-f", script]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return job


def vacuum() -> None:
    """Without the warnings that the system's own tables are left out."""
    quietly = ["-qc", "set client_min_messages = error"]
    subprocess.run(["psql", faust("uri"), *quietly, "-c", "vacuum analyze"], check=True)


def seconds_of(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def heading(subject: str) -> None:
    print(f"| {subject} | Measured | Against | Ratio | Target | |\n" + "|---" * 6 + "|", flush=True)


def tell(title: str, figure: float) -> None:
    print(f"| {title} | {number(figure)} | | | | |", flush=True)


def report(
    title: str,
    pairs: list[tuple[float, float]],
    most: float | None = None,
    least: float | None = None,
) -> bool:
    """Prints a row of medians. Returns whether the median ratio is within its bound."""
    ratio = statistics.median(own / other for own, other in pairs)
    met = (least or ratio) <= ratio <= (most or ratio)
    figures = [number(statistics.median(column)) for column in zip(*pairs, strict=True)]
    target = f"≤ {most}" if most else f"≥ {least}" if least else ""
    verdict = "" if not target else "met" if met else "**missed**"
    print("|", " | ".join([title, *figures, f"{ratio:.2f}", target, verdict]), "|", flush=True)
    return met
