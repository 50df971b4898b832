"""Puts a run's tables in docs/speed.md, and draws its chart."""

import math
import re
from html import escape
from pathlib import Path

from figures import number

DOCS = Path(__file__).resolve().parents[1] / "docs"
LABELS = {"faust": "FAUST", "xargs": "xargs", "ray": "Ray", "parsl": "Parsl"}
LABELS |= {"taskvine": "TaskVine", "dask": "Dask"}
BAR, PANEL_WIDTH, PANEL_HEIGHT, LONGEST = 20, 420, 170, 260


def write_table(part: str, text: str) -> None:
    page = DOCS / "speed.md"
    place = re.compile(rf"(?<=<!-- {part} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    written, count = place.subn(lambda _: f"\n{text.strip()}\n\n", page.read_text(), count=1)
    if not count:
        raise SystemExit(f"{page} has no place for this table: <!-- {part} --> and <!-- end -->")
    page.write_text(written)


def panel(title: str, figures: dict[str, float]) -> str:
    shapes = [f'<text y="22" font-weight="bold">{escape(title.replace("`", ""))}</text>']
    for n, name in enumerate(name for name in LABELS if name in figures):
        top, width = 32 + n * BAR, max(LONGEST * figures[name] / max(figures.values()), 1)
        colour = "#2563eb" if name == "faust" else "#9ca3af"
        shapes += [
            f'<text y="{top + 12}">{LABELS[name]}</text>',
            f'<rect x="70" y="{top}" width="{width:.1f}" height="{BAR - 5}" fill="{colour}"/>',
            f'<text x="{76 + width:.1f}" y="{top + 12}">{number(figures[name])}</text>',
        ]
    return "".join(shapes)


def write_chart(panels: dict[str, dict[str, float]]) -> None:
    width, height = 2 * PANEL_WIDTH, math.ceil(len(panels) / 2) * PANEL_HEIGHT
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"'
        ' font-family="sans-serif" font-size="13" fill="#111827">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
    ]
    for n, (title, figures) in enumerate(panels.items()):
        corner = f"{12 + n % 2 * PANEL_WIDTH},{n // 2 * PANEL_HEIGHT}"
        lines.append(f'<g transform="translate({corner})">{panel(title, figures)}</g>')
    (DOCS / "speed.svg").write_text("\n".join([*lines, "</svg>\n"]))
