"""Prints a table row by row, since a row can take minutes."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean

Cell = float | str | None


@dataclass(frozen=True)
class Column:
    title: str
    format: str = "{}"
    # Whether the last row shows the column's geometric mean.
    is_ratio: bool = False

    def text(self, cell: Cell) -> str:
        return "" if cell is None else self.format.format(cell)


def speed_up(title: str) -> Column:
    return Column(title, "{:.2f}x", is_ratio=True)


def share(title: str) -> Column:
    return Column(title, "{:.2f}", is_ratio=True)


class Table:
    def __init__(self, columns: list[Column]) -> None:
        self.columns = columns
        self.rows: list[Sequence[Cell]] = []
        print_row([column.title for column in columns])
        print("|---|" + "---:|" * (len(columns) - 1), flush=True)

    def add(self, row: Sequence[Cell]) -> None:
        self.rows.append(row)
        print_row([column.text(cell) for column, cell in zip(self.columns, row, strict=True)])

    def add_means(self) -> None:
        cells = ["**Geometric mean**"]
        for at, column in enumerate(self.columns[1:], 1):
            ratios = [cell for row in self.rows if isinstance(cell := row[at], float) and cell > 0]
            cells.append(f"**{column.text(geometric_mean(ratios))}**" if column.is_ratio and ratios else "")
        print_row(cells)


def print_row(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
