import socket
import time

DEADLINE = 60


def eventually(condition, seconds=DEADLINE):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "never happened"
        time.sleep(0.05)
    return result


def free_port():
    """Left in TIME_WAIT: a server can take it by number, but no other test is given it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        with socket.create_connection(address):
            listener.accept()[0].close()
        return address[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
