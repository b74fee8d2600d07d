"""Tries a port before a child is given it, as the supervisor would retry a bind for ever."""

import errno
import socket
import time

from portal.settings import SettingsError

PATIENCE_SECONDS = 3  # after `kill -9` of the last `serve`, its children keep their ports for 2 s

_ADVICE = {
    errno.EACCES: "run as root, or with CAP_NET_BIND_SERVICE as the systemd unit does",
    errno.EADDRINUSE: "stop the program that has it",
}


def resolved(host: str, port: int) -> str:
    try:
        return str(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0][4][0])
    except OSError as error:
        raise _cannot_listen(host, port, error) from None


def require_free(address: str, port: int) -> None:
    """An empty address is every interface."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    while True:
        try:
            return socket.create_server((address, port), family=family).close()
        except OSError as error:
            if error.errno != errno.EADDRINUSE or time.monotonic() > deadline:
                raise _cannot_listen(address, port, error) from None
        time.sleep(0.1)


def _cannot_listen(address: str, port: int, error: OSError) -> SettingsError:
    cause = str(error.strerror).partition(" (")[0]  # Python adds the address again
    said = (f"cannot listen on {address}:{port}: {cause}", _ADVICE.get(error.errno or 0))
    return SettingsError("; ".join(filter(None, said)))
