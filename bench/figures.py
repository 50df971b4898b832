"""What the benchmarks that print their own tables have in common."""

import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / "build"


def faust(*words: str) -> str:
    done = subprocess.run([BUILD / "bin/faust", *words], check=True, capture_output=True, text=True)
    return done.stdout.strip()


def seconds_of(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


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
