"""Russian and English. Messages are written in English and translated by the catalogue."""

import flask_babel

DEFAULT_LANGUAGE = "ru"
LANGUAGES = {"ru": "Русский", "en": "English"}


def gettext(message: str, **values: object) -> str:
    return str(flask_babel.gettext(message, **values))


def ngettext(singular: str, plural: str, num: int, **values: object) -> str:
    return str(flask_babel.ngettext(singular, plural, num, **values))


def N_(message: str) -> str:  # noqa: N802 - the name that gettext tools look for
    """Mark a message for the catalogue now, to be translated when it is shown."""
    return message


def current_language() -> str:
    return str(flask_babel.get_locale() or DEFAULT_LANGUAGE)
