"""Web addresses that a browser will be sent to, read as a browser reads them."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, HttpUrl, ValidationError

from portal.core.i18n import gettext
from portal.core.text import has_control_characters, has_invisible

MAX_ADDRESS_LENGTH = 2000
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|\[::1\]")


def plain_url(address: str) -> HttpUrl | None:
    """None for any that could mislead: a name before an @ is how one host passes for another."""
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


def is_safe_for_secrets(address: str) -> bool:
    url = HttpUrl(address)
    return url.scheme == "https" or bool(_LOOPBACK.fullmatch(url.host or ""))


def read_address(written: str) -> str:
    if plain_url(address := written.strip()) is None:
        raise ValueError(gettext("Write an address such as https://example.com"))
    return address


Address = Annotated[str, Field(max_length=MAX_ADDRESS_LENGTH), AfterValidator(read_address)]
