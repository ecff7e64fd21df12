"""Markdown tables, printed a row at a time as the jobs finish."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bench.jobs import Failure, Settings


@dataclass(frozen=True)
class Row:
    cells: Sequence[float | str]
    faults: Sequence[str]


@dataclass(frozen=True)
class Report:
    headings: Sequence[str]
    # For each job, what measures it.
    rows: dict[str, Callable[[], Row]]

    def run(self, settings: Settings) -> bool:
        """Returns whether every verdict was good."""
        names = [name for name in self.rows if settings.selects(name)]
        if names:
            print()
            print_row(["Job", *self.headings, "Verdict"])
            print_row(["---", *["--:"] * len(self.headings), "---"])
        passed = True
        for name in names:
            try:
                row = self.rows[name]()
            except Failure as failure:
                row = Row([""] * len(self.headings), [" ".join(str(failure).split())[:300]])
            print_row([name, *row.cells, ", ".join(row.faults) or "ok"])
            passed &= not row.faults
        return passed


def print_row(cells: Sequence[float | str]) -> None:
    def text(cell: float | str) -> str:
        if isinstance(cell, str):
            return cell.replace("|", "\\|")
        return f"{cell:.{2 if cell < 10 else 1 if cell < 100 else 0}f}"

    print(f"| {' | '.join(map(text, cells))} |", flush=True)
