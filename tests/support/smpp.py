"""A mobile operator on loopback, for Kannel: it takes SMS over SMPP 3.4 and sends receipts."""

import itertools
import struct
import threading
from contextlib import contextmanager, suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer

_HEADER = struct.Struct("!4I")  # length, command, status, sequence
_SUBMIT, _DELIVER, _BIND, _RESPONSE = 0x04, 0x05, 0x09, 0x80000000
_IS_A_RECEIPT = 0x04


class MobileOperator(ThreadingTCPServer):
    """It reports an SMS to a phone in `unreachable` as undelivered, and any other as delivered."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Session)
        self.port, self.unreachable, self.ids = self.server_address[1], set(), itertools.count(1)
        self.is_bound = threading.Event()


class _Session(StreamRequestHandler):
    def handle(self):
        with suppress(OSError):  # Kannel was stopped
            while len(header := self.rfile.read(_HEADER.size)) == _HEADER.size:
                length, command, _, sequence = _HEADER.unpack(header)
                body = self.rfile.read(length - _HEADER.size)
                if command == _SUBMIT:
                    self._take(body, sequence)
                elif command == _BIND:
                    self._send(command | _RESPONSE, sequence, b"operator\0")
                    self.server.is_bound.set()
                elif not command & _RESPONSE:
                    self._send(command | _RESPONSE, sequence)

    def _take(self, body, sequence):
        after_service = body.partition(b"\0")[2]
        sender, _, rest = after_service[2:].partition(b"\0")
        phone, _, rest = rest[2:].partition(b"\0")
        wants_a_receipt = rest[3:].split(b"\0", 2)[2][0]  # after three flags and two times
        id_ = next(self.server.ids)
        self._send(_SUBMIT | _RESPONSE, sequence, b"%d\0" % id_)
        if wants_a_receipt:
            has_failed = f"+{phone.decode().lstrip('+')}" in self.server.unreachable
            text = (
                b"id:%d sub:001 dlvrd:001 submit date:2601010000 done date:2601010000 "
                b"stat:%s err:000 text:" % (id_, b"UNDELIV" if has_failed else b"DELIVRD")
            )
            addresses = b"\0\1\1%s\0\5\0%s\0" % (phone, sender)
            flags = bytes([_IS_A_RECEIPT, *[0] * 8, len(text)])
            self._send(_DELIVER, id_, addresses + flags + text)

    def _send(self, command, sequence, body=b""):
        self.wfile.write(_HEADER.pack(_HEADER.size + len(body), command, 0, sequence) + body)


@contextmanager
def mobile_operator():
    with MobileOperator() as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
