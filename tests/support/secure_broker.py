"""TLS and SASL in front of Tansu, whose memory-only build cannot be given a first SASL user."""

import hashlib
import hmac
import socket
import struct
from base64 import b64decode, b64encode
from contextlib import contextmanager, suppress

from tests.support.broker import Proxy

USERNAME, PASSWORD = "portal", "a broker password"

_HANDSHAKE, _API_VERSIONS, _AUTHENTICATE = 17, 18, 36
_AUTHENTICATION_FAILED = 58


class Gate(Proxy):
    """Passes one request and its answer at a time, which lets a single thread own a TLS socket."""

    _tls = _mechanism = None

    @contextmanager
    def requiring(self, tls=None, mechanism=None):
        self._tls, self._mechanism = tls, mechanism
        try:
            yield
        finally:
            self._tls = self._mechanism = None

    def _serve(self, plain):
        tls, mechanism = self._tls, self._mechanism
        with (
            suppress(OSError, EOFError),
            plain,
            tls.wrap_socket(plain, server_side=True) if tls else plain as client,
            socket.create_connection(self._broker_address) as broker,
        ):
            self._sockets += [client, broker]
            if mechanism and not _sign_in(client, broker, mechanism):
                return
            while True:
                _write(broker, _read(client))
                _write(client, _read(broker))


def _sign_in(client, broker, mechanism):
    exchange = _plain() if mechanism == "PLAIN" else _scram(mechanism)
    next(exchange)
    while True:
        request = _read(client)
        key, version, correlation, id_length = struct.unpack_from(">hh4sh", request)
        body = request[10 + id_length :]
        if key == _API_VERSIONS:
            _write(broker, request)
            _write(client, _read(broker))
        elif key == _HANDSHAKE:
            _write(
                client, correlation + struct.pack(">hih", 0, 1, len(mechanism)) + mechanism.encode()
            )
        elif key == _AUTHENTICATE:
            assert version == 2  # compact fields, each followed by an empty list of tags
            token = body[3:-1] if body[1] & 0x80 else body[2:-1]
            try:
                _write(client, correlation + _answer(exchange.send(token)))
            except StopIteration as end:
                _write(client, correlation + _answer(end.value))
                if end.value is None:
                    client.recv(1)  # let it read the refusal and hang up first
                return end.value is not None
        else:
            return False


def _answer(token):
    error, token = (_AUTHENTICATION_FAILED, b"") if token is None else (0, token)
    assert len(token) < 127  # a length of one byte
    return struct.pack(">bhbb", 0, error, 0, len(token) + 1) + token + struct.pack(">qb", 0, 0)


def _plain():
    """RFC 4616. Like `_scram`, it is sent the client's tokens, and returns None to refuse."""
    _, *credentials = (yield).decode().split("\0")
    return b"" if credentials == [USERNAME, PASSWORD] else None


def _scram(mechanism):
    """RFC 5802."""
    digest, salt, rounds = mechanism.removeprefix("SCRAM-").replace("-", "").lower(), b"salt", 4096
    first = (yield).removeprefix(b"n,,")
    name, nonce = first.split(b",")
    challenge = b"%sours,s=%s,i=%d" % (nonce, b64encode(salt), rounds)
    final, _, proof = (yield challenge).partition(b",p=")

    said = b",".join([first, challenge, final])
    salted = hashlib.pbkdf2_hmac(digest, PASSWORD.encode(), salt, rounds)
    client_key, server_key = (
        hmac.digest(salted, k, digest) for k in (b"Client Key", b"Server Key")
    )
    signature = hmac.digest(hashlib.new(digest, client_key).digest(), said, digest)
    expected = bytes(a ^ b for a, b in zip(client_key, signature, strict=True))
    if (name.decode(), b64decode(proof)) != (f"n={USERNAME}", expected):
        return None
    return b"v=" + b64encode(hmac.digest(server_key, said, digest))


def _read(connection):
    return _exactly(connection, int.from_bytes(_exactly(connection, 4)))


def _exactly(connection, size):
    data = b""
    while len(data) < size:
        if not (chunk := connection.recv(min(size - len(data), 65536))):
            raise EOFError
        data += chunk
    return data


def _write(connection, frame):
    connection.sendall(len(frame).to_bytes(4) + frame)
