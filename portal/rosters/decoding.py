"""A file's bytes as text."""

import re

from portal.rosters import errors

_IN_ORDER = ["utf-8", "cp1251"]  # left to guess, every detector misreads some short lists
_WIDE_DIGITS = {"utf-16le": re.compile(rb"(?:\d\0){2}"), "utf-16be": re.compile(rb"(?:\0\d){2}")}
_RUSSIAN_WORD = re.compile(r"[а-яё]{3,}", re.I)
_NO_RUSSIAN_LETTER = re.compile(r"[ЂЃѓ†‡€‰Љ‹ЊЌЋЏђљ›њќћџЎўЈ¤Ґ¦©Є¬\xad®Ї]|[РС][°±µ¶·»‚ЂЃѓЅѕјІі]")
_MAC_CAPITAL = re.compile(r"(?<!\w)[ЂЃѓ‚†‡€‰Љ‹ЊЌЋЏђ’™љ›њќћџ][а-я]{2}")
_SAMPLE_CHARACTERS = 100_000


def decoded(data: bytes) -> str:
    from bs4 import UnicodeDammit  # only a process that reads a list pays its memory

    if not data.strip(b"\xef\xbb\xbf\xff\xfe"):  # at most a byte order mark
        return ""
    read = UnicodeDammit(data, user_encodings=[*_unmarked_utf_16(data), *_IN_ORDER])
    text, encoding = read.unicode_markup or "", read.original_encoding or "utf"
    is_unicode = encoding.startswith("utf") and not read.contains_replacement_characters
    if not is_unicode and (encoding != "cp1251" or _is_garbled(text)):
        raise errors.not_a_list() if b"\0" in data else errors.other_encoding()
    return text


def _unmarked_utf_16(data: bytes) -> list[str]:
    """Russian in it is valid UTF-8 too, but each digit of a phone comes with a zero byte."""
    return [
        encoding
        for encoding, digits in _WIDE_DIGITS.items()
        if b"\0" in data and any(found.start() % 2 == 0 for found in digits.finditer(data))
    ]


def _is_garbled(text: str) -> bool:
    """KOI8-R comes out as «бООБ», CP866 as «Ђ®Ї», a Mac's as «Ђнна», broken UTF-8 as «РђРЅ»."""
    sample = text[:_SAMPLE_CHARACTERS]
    words = _RUSSIAN_WORD.findall(sample)
    inverted = sum(word[0].islower() and word[1:].isupper() for word in words)
    inverted += len(_MAC_CAPITAL.findall(sample))
    strange = len(_NO_RUSSIAN_LETTER.findall(sample))
    return inverted > len(words) / 4 or strange > sum(map(len, words)) / 2
