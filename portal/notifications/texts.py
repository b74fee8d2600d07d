"""What the SMS say. Invitations are always Russian: nothing is known of the reader yet."""

import math
import re
from urllib.parse import urlsplit

from portal.accounts.codes import Purpose
from portal.core.i18n import gettext
from portal.core.text import one_line
from portal.settings import current_settings

TEST_TEXT = "Проверка: портал агентов может отправлять SMS."

# Characters in a lone SMS, and in each part of a longer one. Cyrillic travels as UCS-2.
_ROOM_IN_UCS2, _ROOM_IN_ASCII = (70, 67), (160, 153)
_TWO_PARTS = 2 * _ROOM_IN_UCS2[1]

_JOINS_A_LINK = re.compile(r"([.:@。．｡․﹒：＠])(?=[^\s»\"”)])")
_DIALLABLE = re.compile(r"\+?\d(?:\W*\d){6,}")


def invitation_text(company_name: str, link: str) -> str:
    return _fit("Вас пригласили в {name}. Ответить: {link}", company_name, link)


def reminder_text(company_name: str, link: str) -> str:
    return _fit("Напоминаем: вас ждут в {name}. Ответить: {link}", company_name, link)


def code_text(code: str, purpose: Purpose) -> str:
    """Short, to stay one part. The last line lets a phone fill the code in by itself."""
    if purpose is Purpose.CHANGE_PHONE:
        words = gettext("Code to change your number: %(code)s.", code=code)
    else:
        words = gettext("Code: %(code)s. Tell no one.", code=code)
    return f"{words}\n\n@{urlsplit(current_settings().base_url).hostname} #{code}"


def parts_of(text: str) -> int:
    alone, each = _ROOM_IN_ASCII if text.isascii() else _ROOM_IN_UCS2
    return 1 if len(text) <= alone else math.ceil(len(text) / each)


def _fit(template: str, company_name: str, link: str) -> str:
    """The name gives way, never the link."""
    name = _harmless(company_name) or "агентство"
    room = _TWO_PARTS - len(template.format(name="", link=link))
    if len(name) > room:
        name = name[: room - 1].rstrip(" .") + "…"
    return template.format(name=name, link=link)


def _harmless(name: str) -> str:
    """One line with nothing that a phone would make tappable, and one UCS-2 unit to a character."""
    text = "".join(char for char in one_line(name) if ord(char) <= 0xFFFF and char.isprintable())
    return one_line(_DIALLABLE.sub("…", _JOINS_A_LINK.sub(r"\1 ", text))).rstrip(". ")
