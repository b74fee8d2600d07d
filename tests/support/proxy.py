"""A TCP relay in front of a broker."""

import socket
import threading
from contextlib import suppress


class Proxy:
    """The network between clients and the broker, which a test can break."""

    def __init__(self, broker_port):
        self._broker_address = ("127.0.0.1", broker_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._sockets = []
        self._is_cut = False
        self._requests_pass = threading.Event()
        self._replies_pass = threading.Event()
        self.restore()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """Drop every connection, and each new one."""
        self._is_cut = True
        while self._sockets:
            _hang_up(self._sockets.pop())

    def freeze(self):
        """Like a stopped process: connections stay open, and what was sent arrives later."""
        self._requests_pass.clear()
        self._replies_pass.clear()

    def hold_replies(self):
        """The broker stores what it is sent, but the sender is not told."""
        self._replies_pass.clear()

    def restore(self):
        self._is_cut = False
        self._requests_pass.set()
        self._replies_pass.set()

    def close(self):
        self.restore()
        self.cut()
        _hang_up(self._listener)

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with suppress(OSError), client, socket.create_connection(self._broker_address) as broker:
            self._sockets += [client, broker]
            if not self._is_cut:
                replies = [broker, client, self._replies_pass]
                threading.Thread(target=_relay, args=replies, daemon=True).start()
                _relay(client, broker, self._requests_pass)


def _relay(source, target, gate):
    with suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(65536):
            gate.wait()
            target.sendall(data)
    _hang_up(target)


def _hang_up(connection):
    with suppress(OSError), connection:
        connection.shutdown(socket.SHUT_RDWR)  # closing alone would not wake a blocked reader
