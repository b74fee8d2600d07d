"""Web addresses that a browser will be sent to, read as a browser reads them."""

import re
from contextlib import suppress
from typing import Annotated

from pydantic import AfterValidator, Field, HttpUrl, ValidationError

from portal.core.i18n import gettext
from portal.core.text import has_control_characters, has_invisible, without_invisible

_TRAILING_MARKS = re.compile(r"(?<=[\w-])[^\w-]+\Z")

MAX_ADDRESS_LENGTH = 2000
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|\[::1\]")


def plain_url(address: str) -> HttpUrl | None:
    """Parses a web address. None if it could mislead, as a name before an @ does."""
    if has_control_characters(address) or has_invisible(address):
        return None
    if not re.fullmatch(r"https?://[^/\\@?#\s]+([/?#]\S*)?", address, re.IGNORECASE):
        return None
    try:
        return HttpUrl(address)
    except ValidationError:
        return None


def origin_of(address: str) -> str:
    url = HttpUrl(address)
    is_usual_port = (url.scheme, url.port) in {("http", 80), ("https", 443)}
    return f"{url.scheme}://{url.host}" + ("" if is_usual_port else f":{url.port}")


def host_of(address: str) -> str:
    """As browsers and certificates have it: a name in another alphabet is in Punycode."""
    with suppress(ValidationError):
        return HttpUrl(address).host or ""
    return ""


def is_safe_for_secrets(address: str) -> bool:
    url = HttpUrl(address)
    return url.scheme == "https" or bool(_LOOPBACK.fullmatch(url.host or ""))


def is_public(address: str) -> bool:
    """Whether the address is neither this machine's nor a name reserved for testing."""
    host = HttpUrl(address or "http://localhost").host or ""
    return not (_LOOPBACK.fullmatch(host) or host.endswith((".localhost", ".test")))


def read_address(written: str) -> str:
    if plain_url(address := written.strip()) is None:
        raise ValueError(gettext("Write an address such as https://example.com"))
    return address


Address = Annotated[str, Field(max_length=MAX_ADDRESS_LENGTH), AfterValidator(read_address)]


def without_trailing_marks(end_of_a_link: str) -> str:
    """Drops the spaces and marks that messengers and sentences add to a link."""
    return _TRAILING_MARKS.sub("", without_invisible(end_of_a_link))
