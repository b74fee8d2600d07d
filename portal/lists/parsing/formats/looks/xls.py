"""The hidden rows and struck cells of XLS, from its records as [MS-XLS] lays them out."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from struct import iter_unpack, unpack_from

from portal.core.sandbox.limits import Failure, Unreadable
from portal.lists.parsing.formats.looks.look import Look

_BEGIN, _END, _SHEET, _FONT, _FORMAT, _ROW, _NUMBERS = 0x809, 0x0A, 0x85, 0x31, 0xE0, 0x208, 0xBD
_CELLS = {0x06, 0xD6, 0xFD, 0x203, 0x204, 0x27E}  # each starts with its row, column and format
_STRUCK_FONT, _HIDDEN_ROW = 0x08, 0x20
_UNUSED_FONT = 4  # the numbering skips it
_SMALL_STREAM, _SMALL_SECTOR, _ENTRY = 4096, 64, 128


def xls_looks(path: Path) -> list[Look]:
    """Each sheet's look, in the order of the sheets."""
    stream = _workbook_stream(path.read_bytes())
    fonts: list[bool] = []
    formats, starts = [], []
    for kind, body in _records(stream, 0):
        if kind == _FONT:
            fonts += [bool(body[2] & _STRUCK_FONT)] * (2 if len(fonts) == _UNUSED_FONT else 1)
        elif kind == _FORMAT:
            formats.append(unpack_from("<H", body)[0])
        elif kind == _SHEET:
            starts.append(unpack_from("<I", body)[0])
    struck = {index for index, font in enumerate(formats) if any(fonts[font : font + 1])}
    return [_look(_records(stream, start), struck) for start in starts]


def _look(records: Iterator[tuple[int, bytes]], struck: set[int]) -> Look:
    look = Look()
    for kind, body in records:
        if kind == _ROW and body[12] & _HIDDEN_ROW:
            look.hidden.add(unpack_from("<H", body)[0] + 1)
        elif struck and (kind in _CELLS or kind == _NUMBERS):
            row, first = unpack_from("<HH", body)
            places = range(4, len(body) - 2, 6) if kind == _NUMBERS else [4]
            for column, place in enumerate(places, start=first):
                if unpack_from("<H", body, place)[0] in struck:
                    look.struck[row + 1].add(column)
    return look


def _records(stream: bytes, position: int) -> Iterator[tuple[int, bytes]]:
    """Yields records to the end of the part that begins here.

    A chart is a part within a sheet's.
    """
    depth = 0
    while position + 4 <= len(stream):
        kind, size = unpack_from("<HH", stream, position)
        yield kind, stream[position + 4 : position + 4 + size]
        position += 4 + size
        if not (depth := depth + (kind == _BEGIN) - (kind == _END)):
            return


def _workbook_stream(file: bytes) -> bytes:
    """Takes the workbook out of its container, [MS-CFB].

    The header's own table covers any file within our limit.
    """
    size = 1 << unpack_from("<H", file, 30)[0]
    sectors = file[size:]
    tables = (sectors[at * size :][:size] for at in unpack_from("<109i", file, 76) if at >= 0)
    following = _integers(b"".join(tables))

    def stream_at(pointer: int, within: bytes) -> bytes:
        return _chain(sectors, size, following, unpack_from("<i", within, pointer)[0])

    directory = stream_at(48, file)
    entries = [directory[at : at + _ENTRY] for at in range(0, len(directory), _ENTRY)]
    named = {e[:64].decode("utf-16-le", "replace").partition("\0")[0].lower(): e for e in entries}
    entry = named.get("workbook") or named["book"]
    first, length = unpack_from("<iI", entry, 116)
    if length >= _SMALL_STREAM:
        return stream_at(116, entry)
    return _chain(stream_at(116, entries[0]), _SMALL_SECTOR, _integers(stream_at(60, file)), first)


def _chain(sectors: bytes, size: int, following: Sequence[int], at: int) -> bytes:
    parts: list[bytes] = []
    while at >= 0:
        if len(parts) > len(following):  # it runs in a circle
            raise Unreadable(Failure.DAMAGED)
        parts.append(sectors[at * size : (at + 1) * size])
        at = following[at]
    return b"".join(parts)


def _integers(data: bytes) -> list[int]:
    return [number for (number,) in iter_unpack("<i", data)]
