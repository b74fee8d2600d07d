"""Tells a name that lost or changed letters on its way through a wrong encoding."""

import regex  # type: ignore[import-untyped]

_RUSSIAN = "абвгдеёжзийклмнопрстуфхцчшщъыьэюя"
_ALPHABETS = [  # a name's Cyrillic letters all come from one
    set(_RUSSIAN + "іїєґ") - set("ыэъё"),  # Ukrainian
    set(_RUSSIAN + "іў"),  # Belarusian
    set(_RUSSIAN + "ўқғҳӣӯҷ"),  # Uzbek and Tajik
]
# Windows-1251 shows a Kazakh «ә» and a Mac's capitals as these letters, so they count as Serbian
# or Macedonian only beside such a surname.
_BALKAN = set("абвгдежзиклмнопрстуфхцчшђјљњћџѓѕќ")
_BALKAN_SURNAME = regex.compile(r"(?:ић|ски|ска)\b")
_IN_WINDOWS_1251 = set(_RUSSIAN + "іїєґў") | _BALKAN  # no other letter comes of a wrong guess

_PLAIN = regex.compile(r"(?:(?:[А-ЯЁ][а-яё]++|[A-Z][a-z]++|[0-9]++)(?:[ -]|$))++")
_EARLY_LETTER = regex.compile("[a-zа-п]")
_WORD = regex.compile(r"[\p{L}\p{M}]+")
_CYRILLIC = regex.compile(r"\p{Cyrillic}")
_LATIN = regex.compile(r"(?![iIəƏæÆ])\p{Latin}")  # these are typed for Cyrillic і, Ӏ, ә and ӕ
_TURNED_OVER = regex.compile(  # «бООБ», but neither McDonald nor «ИвановаАС»
    r"""^\p{Ll}\p{Lu}{2,}$ | ^[а-яё][А-ЯЁ]$ | [а-я][А-Я]{2}\p{Cyrillic} | [А-Я]{2}[а-я]+[А-Я]
    | [а-я][ЁЄЇЎ](?![а-п])""",
    regex.VERBOSE,
)
_ALL_ACCENTED = regex.compile(r"^[À-ÿ]{2,}$|[À-ÿ]{4}")  # Cyrillic read as Western: «Èâàí»
_STRAY_SIGN = regex.compile(
    r"""\ufffd | \?\p{L} | (?<!\S)\?{2,}(?!\S)
    | \p{L}[\u2500-\u259f¤¦¬±¶×÷] | [\u2500-\u259f¤¦¬±¶×÷°]\p{L} | \p{L}[∙√■©®§¨¯†‡€‰]\p{L}
    | [РС][°µ·‚„…†‡€‹] | Р[»«]\p{L} | [ÃÐÑ][\xa1-\xbf‚„…†‡€‰‹›˜™œžŸŒ]  # UTF-8, byte by byte
    | (?<!\S)[‚„…†‡€‰‹‘’“”•–—™›][а-яЯ]++(?![’“”›])  # a Mac's capital
    """,
    regex.VERBOSE,
)


def is_damaged(name: str) -> bool:
    if _PLAIN.fullmatch(name):  # as most are
        return _is_shifted(name)
    return (
        bool(_STRAY_SIGN.search(name))
        or any(map(_is_a_damaged_word, _WORD.findall(name)))
        or _fits_no_alphabet(name.lower())
        or _is_shifted(name)
    )


def _is_a_damaged_word(word: str) -> bool:
    is_mixed = _CYRILLIC.search(word) and _LATIN.search(word)
    return bool(is_mixed or _TURNED_OVER.search(word) or _ALL_ACCENTED.search(word))


def _fits_no_alphabet(name: str) -> bool:
    """Whether no one alphabet has all its letters: «Гїлнўр» is part Ukrainian, part Belarusian."""
    letters = set(name) & _IN_WINDOWS_1251
    if letters <= _BALKAN and _BALKAN_SURNAME.search(name):
        return False
    return not any(letters <= alphabet for alphabet in _ALPHABETS)


def _is_shifted(name: str) -> bool:
    """Whether all small letters come from «р» on: a Mac's «Веснина» read as CP866 is «Вхёэшэр»."""
    if _EARLY_LETTER.search(name):  # as most have
        return False
    small = [letter for letter in name if letter.islower()]
    is_late = len(small) > 4 and min(small) >= "р" and max(small) <= "ў"
    return is_late and sum(letter in "щъыьэю" for letter in small) > 1
