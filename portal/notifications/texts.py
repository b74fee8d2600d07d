"""What the SMS say."""

from urllib.parse import urlsplit

from portal.core.i18n import gettext
from portal.settings import current_settings

_TWO_PARTS = 2 * 67  # Cyrillic travels as UCS-2: 67 characters to a part


def invitation_text(company_name: str, link: str) -> str:
    """Always Russian: nothing is known of the reader yet. The name gives way, never the link."""
    template = "Вас пригласили в {name}. Ответить: {link}"
    room = _TWO_PARTS - len(template.format(name="", link=link))
    name = company_name if len(company_name) <= room else company_name[: max(room - 1, 0)] + "…"
    return template.format(name=name, link=link)


def code_text(code: str) -> str:
    """The last line lets a phone fill the code in by itself."""
    host = urlsplit(current_settings().base_url).hostname
    return gettext("Your code: %(code)s. Tell no one.", code=code) + f"\n\n@{host} #{code}"
