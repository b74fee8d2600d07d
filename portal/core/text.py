"""Names and other short text that people type."""

import unicodedata

import regex  # type: ignore[import-untyped]

_INVISIBLE = r"[\p{Default_Ignorable_Code_Point}\p{Format}\N{BRAILLE PATTERN BLANK}]"
# Where an invisible character changes how its neighbour is drawn.
_SHAPED = rf"""
    \N{{WAVING BLACK FLAG}} [\U000E0020-\U000E007E]+ \N{{CANCEL TAG}}  # a region's flag
    | [0-9\#*] \ufe0f \N{{COMBINING ENCLOSING KEYCAP}}
    | (?!{_INVISIBLE}) [\p{{Letter}}\p{{Mark}}\p{{Extended_Pictographic}}\p{{Emoji_Modifier}}]
      [\p{{Join_Control}}\p{{Variation_Selector}}\u034f\u180e]{{1,2}}
"""
_CONTROL = regex.compile(r"[\p{Control}\p{Surrogate}]")
_ANY_INVISIBLE = regex.compile(_INVISIBLE)
_SHAPED_OR_INVISIBLE = regex.compile(f"({_SHAPED})|{_INVISIBLE}", regex.VERBOSE)


def has_invisible(text: str) -> bool:
    return not text.isascii() and bool(_ANY_INVISIBLE.search(text))


def without_invisible(text: str, instead: str = "") -> str:
    return str(_ANY_INVISIBLE.sub(instead, text))


def one_line(text: str) -> str:
    """Single spaces, composed letters, and no invisible mark unless it shapes a letter or emoji."""
    if has_invisible(text):
        text = _SHAPED_OR_INVISIBLE.sub(r"\1", text)
    return " ".join(unicodedata.normalize("NFC", text).split())


def has_control_characters(text: str) -> bool:
    return bool(_CONTROL.search(text))


def search_key(text: str) -> str:
    """The text folded for search. Not in SQL, because servers differ in locale."""
    return one_line(without_invisible(text)).casefold().replace("ё", "е")


def are_one_name(given_name: str | None, known_name: str | None) -> bool:
    """Whether a given name is a known one: in any order, with or without a patronymic.

    One word does not match a full name, and a list of guesses matches nothing.
    """
    given, known = (
        set(regex.findall(r"\p{L}{2,}", search_key(name or "")))
        for name in (given_name, known_name)
    )
    if not (given and known):
        return False
    return (len(given) > 1 and given <= known) or (known <= given and len(given - known) <= 1)
