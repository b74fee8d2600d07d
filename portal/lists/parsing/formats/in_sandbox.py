"""A program of its own: prints the cells of one file as JSON, within fixed resources.

calamine allocates the whole rectangle between a sheet's outermost cells, and aborts the process
when it cannot. A file of two kilobytes can ask for gigabytes, in a different way in each format,
so the one guard is this process. It imports little of the portal, to start quickly.
"""

import json
import sys
from pathlib import Path

from portal.core.sandbox.limits import Failure, Unreadable, limit_resources
from portal.lists.parsing.formats.csv_text import DELIMITERS
from portal.lists.parsing.formats.sheets import text_reader, tidy_sheets
from portal.lists.parsing.formats.spreadsheets import workbook_sheets
from portal.lists.parsing.lines import MAX_COLUMNS, MAX_LINES

TEXT_SUFFIXES = {*DELIMITERS, ".vcf", ".html", ".xml"}  # these come as UTF-8


def main(path: Path, max_lines: int, max_columns: int) -> int:
    limit_resources()
    try:
        if path.suffix in TEXT_SUFFIXES:
            read = text_reader(path.read_bytes().decode(), path.suffix)
        else:
            read = workbook_sheets(path, max_columns)
        sheets = [(name, lines[: max_lines + 1]) for name, lines in tidy_sheets(read)]
        sys.stdout.buffer.write(json.dumps(sheets, ensure_ascii=False).encode())
    except MemoryError:
        return Failure.TOO_LARGE
    except Unreadable as unreadable:
        return unreadable.failure
    except BaseException as error:  # a panic in Rust is not an Exception
        return Failure.TOO_LARGE if "limit exceeded" in str(error).lower() else Failure.DAMAGED
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), MAX_LINES, MAX_COLUMNS))
