"""Tells a given name from a family name, for programs that want them apart."""

import re
from typing import NamedTuple

from portal.core.text import search_key

_PATRONYMIC = re.compile(r".{2,}(вич|вна|ична|ьич|vich|vna)")
_FAMILY_ENDING = re.compile(
    r".+([ое]ва?|[иы]на?|[сц]к(ий|ая|ой)|ко|[уюч]к|ян|дзе|швили|[иы]х|вич"
    r"|[oe]va?|ina?|sk(y|iy|ii|aya|aia)|ko)"
)
# Given names with a family name's ending.
_GIVEN = re.compile(
    r"лев|яков|вова|ева|(де|лук|себаст|сева?ст)ьян|константин|валентина?|вениамин|мартин|эдвин"
    r"|(ал|ам|ар|гал|д|дар|екатер|зар|ир|кар|крист|мад|мар|н|пол|рег|саб|фа|эл|эвел|ясм)ина"
    r"|(адел|альб|ангел|антон|карол|катер|лин|мальв|ник)ина"
    r"|lev|yakov|eva|konstantin|valentina?|martin|(al|ar|gal|ekater|ir|kar|krist|mar|n|pol)ina"
)


class NameParts(NamedTuple):
    given: str | None = None
    family: str | None = None
    patronymic: str | None = None


def split_name(name: str | None) -> NameParts:
    """Reads either order. Where nothing tells, it is the forms' own: the given name first."""
    match (name or "").split():
        case [given, patronymic, family] if _is_a_patronymic(patronymic):
            return NameParts(given, family, patronymic)
        case [family, given, patronymic] if _is_a_patronymic(patronymic):
            return NameParts(given, family, patronymic)
        case [family, given] if _like_a_family_name(family) > _like_a_family_name(given):
            return NameParts(given, family)
        case [given, family]:
            return NameParts(given, family)
    return NameParts()


def _is_a_patronymic(word: str) -> bool:
    return bool(_PATRONYMIC.fullmatch(search_key(word)))


def _like_a_family_name(word: str) -> int:
    if _GIVEN.fullmatch(key := search_key(word)):
        return -1
    return 1 if _FAMILY_ENDING.fullmatch(key) else 0
