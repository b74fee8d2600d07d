"""Which addresses a webhook may go to. A company must not reach the operator's own network."""

import re
import socket
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx

from portal.core.i18n import gettext
from portal.settings import current_settings

_GLOBAL_IPV6 = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Some releases of Python count parts of these as global.
_SPECIAL = [
    ip_network(network)
    for network in ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16", "3fff::/20")
]
_HOST = re.compile(rb"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[0-9a-fA-F.]*:[0-9a-fA-F:.]+")


class PrivateAddress(Exception):
    pass


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if address in _NAT64:  # how an IPv6-only network reaches IPv4
        return is_public(IPv4Address(address.packed[-4:]))
    if address.version == 6 and address not in _GLOBAL_IPV6:
        return False
    special = address.is_multicast or any(address in network for network in _SPECIAL)
    return address.is_global and not special


def public_addresses(host: str) -> list[str]:
    """Resolves the host, refusing a private one. Connect to these: a name may resolve anew."""
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(str(info[4][0]) for info in found))
    if not all(is_public(ip_address(address)) for address in addresses):
        raise PrivateAddress
    return addresses


def read_destination(written: str) -> str:
    """Reads an address, refusing what is wrong without a look-up. Each send checks again."""
    written, allow_private = written.strip(), current_settings().webhooks_allow_private
    schemes = {"https", "http"} if allow_private else {"https"}
    url = _parse(written)
    if url is None or url.scheme not in schemes:
        raise ValueError(gettext("Enter an address such as https://crm.example.com/hooks"))
    if url.userinfo:
        raise ValueError(gettext("Leave out the login and password: each call is signed instead"))
    if not allow_private and _looks_private(url.host):
        raise ValueError(gettext("The address must be reachable from the internet"))
    return str(url.copy_with(fragment=None))


def _parse(written: str) -> httpx.URL | None:
    with suppress(httpx.InvalidURL, UnicodeError):
        url = httpx.URL(written)
        has_host = url.host and _HOST.fullmatch(url.raw_host)  # httpx lets almost any through
        has_port = url.port is None or 0 < url.port < 2**16
        if has_host and has_port and len(written.split()) == 1:
            return url
    return None


def _looks_private(host: str) -> bool:
    with suppress(ValueError):
        return not is_public(ip_address(host))
    name = host.rstrip(".")
    last_label = name.rpartition(".")[2]
    # No top-level domain starts with a digit: "127.1" and "0x7f.1" are addresses in disguise.
    return "." not in name or last_label == "localhost" or last_label[:1].isdigit()
