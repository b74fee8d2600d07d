"""Names and other short text that people type."""

import unicodedata

_ZERO_WIDTH_JOINERS = "\u200c\u200d"  # invisible, but they shape some scripts and emoji


def one_line(text: str) -> str:
    """Single spaces, composed letters, and none of the invisible marks that copying adds."""
    visible = "".join(
        char
        for char in unicodedata.normalize("NFC", text)
        if unicodedata.category(char) != "Cf" or char in _ZERO_WIDTH_JOINERS
    )
    return " ".join(visible.split())


def has_control_characters(text: str) -> bool:
    return any(unicodedata.category(char) in {"Cc", "Cs"} for char in text)


def search_key(text: str) -> str:
    """Folded here and not in SQL, because servers differ in locale."""
    return one_line(text).casefold().replace("ё", "е")
