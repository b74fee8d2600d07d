"""Kept for programs written against it. The portal itself calls `budget.sheets_in`."""

from portal.rosters.budget import sheets_in
from portal.rosters.lines import Line, clipped


def read_sheets(data: bytes, suffix: str) -> list[tuple[str, list[Line]]]:
    return [(name, list(map(clipped, lines))) for name, lines in sheets_in(data, suffix)]
