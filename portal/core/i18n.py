"""Russian and English. Messages are written in English and translated by the catalogue."""

import enum

import flask_babel

DEFAULT_LANGUAGE = "ru"
LANGUAGES = {"ru": "Русский", "en": "English"}


class Language(enum.StrEnum):
    RU = "ru"
    EN = "en"


def gettext(message: str, **values: object) -> str:
    text: str = flask_babel.gettext(message, **values)
    return text


def ngettext(singular: str, plural: str, num: int, **values: object) -> str:
    text: str = flask_babel.ngettext(singular, plural, num, **values)
    return text


def N_(message: str) -> str:  # noqa: N802 - the name that gettext tools look for
    """Mark a message for the catalogue now, to be translated when it is shown."""
    return message


def current_language() -> str:
    locale = flask_babel.get_locale()
    return locale.language if locale else DEFAULT_LANGUAGE
