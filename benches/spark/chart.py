"""Draws the speed-ups of the benchmark's Markdown tables as SVG: chart.py PAGE.

Each of the sections below gets a line, with a dot for each job of its first table and a bar at their geometric mean.
"""

import math
import re
import sys
from pathlib import Path
from statistics import geometric_mean

# A section's heading, the column with its speed-ups, and the line's label and colour.
LINES = [
    ("TPC-DS", "Tungsten", "TPC-DS, twenty queries", "#1f6fb2"),
    ("TPC-DS", "Comet", "The same with Comet", "#8a8a8a"),
    ("Held-out queries", "Speed-up", "TPC-DS, twenty held out", "#1f6fb2"),
    ("TPC-H", "Speed-up", "TPC-H", "#1f6fb2"),
    ("Pipelines", "Speed-up", "Ten pipeline steps", "#1f6fb2"),
    ("Whole jobs", "Speed-up", "Six shuffle jobs", "#1f6fb2"),
]
TICKS = [0.25, 0.5, 1, 2, 4, 8]
LEFT, STEP, WIDTH, LINE_HEIGHT = 190, 100, 720, 44


def speed_ups(page: str, section: str, column: str) -> list[float]:
    table = re.search(rf"^#+ {section}\n.*?^((?:\|[^\n]*\n)+)", page, re.M | re.S)
    if not table:
        sys.exit(f"the page has no table under the heading {section}")
    header, _, *rows = ([cell.strip() for cell in row.split("|")] for row in table[1].splitlines())
    places = [at for at, name in enumerate(header) if name == column]
    return [float(row[at][:-1]) for row in rows for at in places if re.fullmatch(r"[\d.]+x", row[at])]


def place(speed_up: float) -> str:
    return f"{LEFT + STEP * math.log2(speed_up / TICKS[0]):.0f}"


def draw(page: str) -> str:
    bottom = LINE_HEIGHT * len(LINES) + 20
    parts = [f'<rect width="{WIDTH}" height="100%" fill="white"/>']
    for tick in TICKS:
        parts.append(f'<path d="M{place(tick)} 8V{bottom}" stroke="{"#333" if tick == 1 else "#ddd"}"/>')
        label = "stock Spark" if tick == 1 else f"{tick}x"
        parts.append(f'<text x="{place(tick)}" y="{bottom + 18}" text-anchor="middle">{label}</text>')
    for number, (section, column, label, colour) in enumerate(LINES, 1):
        y, values = LINE_HEIGHT * number - 4, speed_ups(page, section, column)
        mean = geometric_mean(values)
        parts.append(f'<text x="8" y="{y + 4}">{label}</text>')
        parts += [f'<circle cx="{place(value)}" cy="{y}" r="4" fill="{colour}" opacity=".5"/>' for value in values]
        parts.append(f'<path d="M{place(mean)} {y - 9}v18" stroke="#111" stroke-width="3"/>')
        parts.append(f'<text x="{place(mean)}" y="{y - 13}" text-anchor="middle">{mean:.2f}x</text>')
    size = f'width="{WIDTH}" height="{bottom + 28}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>"])


if __name__ == "__main__":
    print(draw(Path(sys.argv[1]).read_text()))
