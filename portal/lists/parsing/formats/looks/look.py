"""How a sheet looks to whoever saved it: hidden rows, struck cells and merged ones."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from portal.lists.parsing.lines import Line


@dataclass
class Look:
    """A sheet's hidden, struck and merged cells. Rows count from 1 and columns from 0."""

    hidden: set[int] = field(default_factory=set)
    struck: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))  # row: columns
    # By a merged cell's first row and column, its last row.
    merged: dict[int, dict[int, int]] = field(default_factory=lambda: defaultdict(dict))

    def merge(self, row: int, column: int, height: int) -> None:
        if height > 1:
            self.merged[row][column] = row + height - 1

    def lines(self, rows: Iterable[tuple[int, list[str]]]) -> Iterator[Line]:
        """Marks the rows, and repeats a merged cell on each of its rows that has anything else."""
        above: dict[int, tuple[str, int, bool]] = {}  # by column: text, last row, whether struck
        for number, cells in rows:
            if not any(map(str.strip, cells)):
                continue
            if not (above or number in self.struck or number in self.merged):  # as for most
                yield Line(number, cells, number in self.hidden)
                continue
            struck = set(self.struck.get(number, ()))
            above = {column: cell for column, cell in above.items() if cell[1] >= number}
            for column, (text, _, is_struck) in above.items():
                cells += [""] * (column + 1 - len(cells))
                cells[column] = text
                if is_struck:
                    struck.add(column)
            for column, last in self.merged.get(number, {}).items():
                if column < len(cells) and cells[column]:
                    above[column] = cells[column], last, column in struck
            filled = [column for column in sorted(struck) if column < len(cells) and cells[column]]
            yield Line(number, cells, number in self.hidden, tuple(filled))
