"""What the SMS say. An invitation is Russian unless its sender asked for English."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from portal.accounts.codes import Purpose
from portal.core.i18n import gettext
from portal.core.text import one_line
from portal.core.urls import host_of
from portal.settings import current_settings

# Two parts, as an invitation has: a gateway that cannot join them cuts off the end.
TEST_TEXT = (
    "Проверка: портал агентов может отправлять SMS. Сообщение дошло целиком, "
    "если последнее слово — КОНЕЦ"
)

# Characters in a lone SMS, and in each part of a longer one. Cyrillic travels as UCS-2.
_ROOM_IN_UCS2, _ROOM_IN_ASCII = (70, 67), (160, 153)
_TWO_PARTS = 2 * _ROOM_IN_UCS2[1]

_JOINS_A_LINK = re.compile(r"([.:@。．｡․﹒：＠])(?=[^\s»\"”)])")
_DIALLABLE = re.compile(r"\+?\d(?:\W*\d){6,}")


class _Wording(NamedTuple):
    """One language's texts. Not in the catalogue, as the invitation chooses, not the request."""

    invitation: str
    reminder: str
    nameless: str


_RUSSIAN = _Wording(
    "Вас пригласили в {name}. Ответить: {link}",
    "Напоминаем: вас ждут в {name}. Ответить: {link}",
    "агентство",
)
_ENGLISH = _Wording(
    "You are invited to {name}. Answer: {link}",
    "Reminder: you are invited to {name}. Answer: {link}",
    "an agency",
)


def invitation_text(company_name: str, link: str, locale: str | None = None) -> str:
    words = _ENGLISH if locale == "en" else _RUSSIAN
    return _fit(words.invitation, _harmless(company_name) or words.nameless, link)


def reminder_text(company_name: str, link: str, locale: str | None = None) -> str:
    words = _ENGLISH if locale == "en" else _RUSSIAN
    return _fit(words.reminder, _harmless(company_name) or words.nameless, link)


def staff_text(company_name: str, link: str) -> str:
    return _fit("{name}: подтвердите, что работаете у нас. {link}", _sender(company_name), link)


def paperwork_text(company_name: str) -> str:
    link = f"{current_settings().base_url}/me"
    return _fit("{name}: вас ждут документы или вопросы. {link}", _sender(company_name), link)


def recovery_text(company_name: str, link: str) -> str:
    return _fit("{name}: подтвердите свой новый номер. {link}", _sender(company_name), link)


def recovered_text() -> str:
    return f"Ваш номер изменён. Войти: {current_settings().base_url}"


def _sender(company_name: str) -> str:
    return _harmless(company_name) or _RUSSIAN.nameless.capitalize()


def news_text(company_name: str, news: str, link: str) -> str:
    """The text of a digest or a notice, in the language in force, which is the reader's."""
    return _fit(
        f"{{name}}: {news}. {{link}}", _harmless(company_name) or gettext("Agent portal"), link
    )


def code_text(code: str, purpose: Purpose) -> str:
    """A code's text, short to stay one part. The last line lets a phone fill the code in."""
    if purpose is Purpose.CHANGE_PHONE:
        words = gettext("Code to change your number: %(code)s.", code=code)
    else:
        words = gettext("Code: %(code)s. Tell no one.", code=code)
    autofill = f"\n\n@{host_of(current_settings().base_url)} #{code}"
    # Beside a long host name the words give way, and only then the line.
    choices = (words + autofill, gettext("Code: %(code)s.", code=code) + autofill)
    return next((text for text in choices if parts_of(text) == 1), words)


def parts_of(text: str) -> int:
    alone, each = _ROOM_IN_ASCII if text.isascii() else _ROOM_IN_UCS2
    return 1 if len(text) <= alone else math.ceil(len(text) / each)


def _fit(template: str, name: str, link: str) -> str:
    """Fills the template to fit two parts, shortening the name and never the link."""
    room = _TWO_PARTS - len(template.format(name="", link=link))
    if len(name) > room:
        name = name[: max(room - 1, 0)].rstrip(" .") + "…"
    return template.format(name=name, link=link)


@lru_cache(maxsize=64)  # a list has the same name in every row
def _harmless(name: str) -> str:
    """The name on one line, with nothing that a phone makes tappable and no wide characters."""
    text = "".join(char for char in one_line(name) if ord(char) <= 0xFFFF and char.isprintable())
    return one_line(_DIALLABLE.sub("…", _JOINS_A_LINK.sub(r"\1 ", text))).rstrip(". ")
