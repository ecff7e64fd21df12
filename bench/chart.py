"""Draws docs/performance.svg from the first table of docs/performance.md.

Call it as `./dev exec python -m bench.chart`.
"""

from itertools import dropwhile, takewhile
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
ENGINES = {"Headrace": "#0b7a70", "DuckDB": "#8a93a0", "Polars": "#c9ced6"}
WIDTH, LEFT, LONGEST_BAR, BAR, GAP = 720, 120, 470, 14, 14


def read_seconds(page: str) -> dict[str, list[float]]:
    """For each job, each engine's seconds."""
    lines = dropwhile(lambda line: not line.startswith("|"), page.splitlines())
    headings, _, *rows = (
        [cell.strip(" `") for cell in line.strip("|").split("|")]
        for line in takewhile(lambda line: line.startswith("|"), lines)
    )
    columns = [headings.index(f"{engine}, s") for engine in ENGINES]
    return {row[0]: [float(row[column]) for column in columns] for row in rows}


def draw(seconds: dict[str, list[float]]) -> str:
    """Each job's bars are scaled to its slowest engine."""
    shapes = ['<text x="8" y="20" font-weight="bold">Seconds: shorter is better</text>']
    top = 34
    for job, times in seconds.items():
        shapes.append(f'<text x="8" y="{top + 2 * BAR - 3}" font-weight="bold">{job}</text>')
        for (engine, colour), time in zip(ENGINES.items(), times, strict=True):
            length = round(LONGEST_BAR * time / max(times))
            shapes += [
                f'<rect x="{LEFT}" y="{top}" width="{length}" height="{BAR - 2}" fill="{colour}"/>',
                f'<text x="{LEFT + length + 6}" y="{top + BAR - 4}">{time:.2f} {engine}</text>',
            ]
            top += BAR
        top += GAP
    frame = f'viewBox="0 0 {WIDTH} {top}" width="{WIDTH}" font-family="sans-serif" font-size="12"'
    paper = '<rect width="100%" height="100%" fill="white"/>'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>'
    return "\n".join([opening, paper, *shapes, "</svg>\n"])


if __name__ == "__main__":
    (DOCS / "performance.svg").write_text(draw(read_seconds((DOCS / "performance.md").read_text())))
