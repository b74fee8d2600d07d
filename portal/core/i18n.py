"""Russian and English. Messages are written in English and translated by the catalogue."""

import enum
from functools import cache
from gettext import NullTranslations

import flask_babel
from babel.support import Translations

from portal.core import resources

DEFAULT_LANGUAGE = "ru"
LANGUAGES = {"ru": "Русский", "en": "English"}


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
    locale = flask_babel.get_locale()
    return locale.language if locale else DEFAULT_LANGUAGE


def catalogue() -> NullTranslations:
    """The reader's, or English outside the app. Flask-Babel's own look-up is slow in a list."""
    locale = flask_babel.get_locale()
    return _catalogue_of(locale.language if locale else "en")


@cache
def _catalogue_of(language: str) -> NullTranslations:
    return Translations.load(resources.TRANSLATIONS, [language])
