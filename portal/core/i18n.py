"""Russian and English. Messages are written in English and translated by the catalogue."""

import enum
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from gettext import NullTranslations

import flask_babel
from babel.support import Translations

from portal.core import resources

DEFAULT_LANGUAGE = "ru"
LANGUAGES = {"ru": "Русский", "en": "English"}

_kept_language = ContextVar[str | None]("kept_language", default=None)


class Language(enum.StrEnum):
    RU = "ru"
    EN = "en"


def gettext(message: str, **values: object) -> str:
    text = catalogue().gettext(message)
    return text % values if values else text


def ngettext(singular: str, plural: str, num: int, **values: object) -> str:
    return catalogue().ngettext(singular, plural, num) % {"num": num, **values}


def N_(message: str) -> str:  # noqa: N802 - the name that gettext tools look for
    """Mark a message for the catalogue now, to be translated when it is shown."""
    return message


def current_language() -> str:
    return _language_in_force() or DEFAULT_LANGUAGE


def catalogue() -> NullTranslations:
    """Flask-Babel's own way to it is a fifth of the time that a list takes to render."""
    return _catalogue_of(_language_in_force() or "en")


@contextmanager
def in_one_language() -> Iterator[None]:
    """The block keeps the language that it began in, and is spared looking it up for each word."""
    token = _kept_language.set(_language_in_force())
    try:
        yield
    finally:
        _kept_language.reset(token)


def _language_in_force() -> str | None:
    if language := _kept_language.get():
        return language
    locale = flask_babel.get_locale()
    return locale.language if locale else None


@cache
def _catalogue_of(language: str) -> NullTranslations:
    return Translations.load(resources.TRANSLATIONS, [language])
