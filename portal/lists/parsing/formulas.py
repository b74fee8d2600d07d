"""Keeps a spreadsheet from taking CSV text for a formula or a quantity, and undoes that."""

import re
from functools import lru_cache

# After a comma too: that is where a spreadsheet set to another language starts a new cell.
_CELL_START = r"(?:^|(?<=,))"
_FORMULA_AHEAD = r"""(?=['"\s]*[=+@-])"""
_UNGUARDED = re.compile(_CELL_START + _FORMULA_AHEAD)
_GUARD = re.compile(f"{_CELL_START}'{_FORMULA_AHEAD}")
_GUARDED_PHONE = re.compile(r'="(\+?\d+)"')


@lru_cache(maxsize=256)  # most of a table's cells repeat
def guard_text(text: str) -> str:
    return _UNGUARDED.sub("'", text)


def guard_phone(phone: str) -> str:
    """Keeps a phone as text for Excel, which would drop the plus and show 7,91E+10."""
    return f'="{phone}"'


def unguard(text: str) -> str:
    if "=" in text and (phone := _GUARDED_PHONE.fullmatch(text)):
        return phone[1]
    return _GUARD.sub("", text) if "'" in text else text
