"""Clients that dawdle, against one real web process."""

import json
import socket
from contextlib import ExitStack
from http.client import HTTPResponse
from uuid import uuid4

import pytest

from portal.settings import POOL_SIZE
from portal.web.shared.body_limits import MAX_BODY_BYTES, MAX_UPLOAD_BYTES
from tests.support.api import INVITATIONS
from tests.support.installations import Installation
from tests.support.waiting import DEADLINE, eventually

CROWD = 100
CHUNKED = "Transfer-Encoding: chunked"


@pytest.fixture(scope="module")
def server(tmp_path_factory, migrated_app, base_settings):
    shared = base_settings.model_dump(include={"database_url", "secret_key", "base_url"})
    installation = Installation(tmp_path_factory.mktemp("slow"), **shared)
    with installation.serve("serve", "--workers", "1", "--no-worker") as running:
        yield running


@pytest.fixture
def send(server):
    """Opens a connection, sends the bytes and leaves it open."""
    with ExitStack() as connections:

        def send(data):
            address = ("127.0.0.1", server.port)
            connection = connections.enter_context(socket.create_connection(address, DEADLINE))
            connection.sendall(data)
            return connection

        yield send


@pytest.fixture
def token(world, agency):
    return world.token(agency.owner, agency)


def head(first_line, *headers):
    return "\r\n".join([f"{first_line} HTTP/1.1", "Host: portal.test", *headers, "", ""]).encode()


def invite_head(token, framing):
    return head(
        f"POST /api/v1{INVITATIONS}",
        f"Authorization: Bearer {token}",
        f"Idempotency-Key: {uuid4()}",
        "Content-Type: application/json",
        framing,
    )


def invite_body(world):
    return json.dumps({"phoneNumber": world.phone()}).encode()


def chunk(data):
    return b"%x\r\n%b\r\n" % (len(data), data)


def response_on(connection):
    response = HTTPResponse(connection)
    response.begin()
    return response


def threads(server):
    return sum(process.num_threads() for process in server.process.children(recursive=True))


def test_stalled_requests_delay_nobody_and_are_ended_and_their_threads_freed(
    server, send, token, world
):
    def stall_bodies():
        starts = [
            invite_head(token, "Content-Length: 100") + b"{",
            invite_head(token, f"Content-Length: {MAX_UPLOAD_BYTES}") + b"{",
            invite_head(token, CHUNKED) + chunk(b"{"),
        ]
        return [send(starts[n % len(starts)]) for n in range(CROWD)]

    half_headers = [send(start) for start in (b"", b"GET / HTTP/1.1\r\nHo") for _ in range(CROWD)]
    half_bodies = stall_bodies()

    assert server.invite(token, world.phone()).status_code == 201
    assert {response_on(connection).status for connection in half_bodies} == {408}
    for connection in half_bodies + half_headers:
        assert connection.makefile("rb").read().strip() == b""  # to the end: the server hung up

    after_one_crowd = threads(server)
    assert {response_on(connection).status for connection in stall_bodies()} == {408}
    eventually(lambda: threads(server) < after_one_crowd + CROWD / 2)
    assert world.count("company_invitations") == 1


def test_a_request_is_served_while_a_crowd_is_still_sending(server, send, token, world):
    bodies = [invite_body(world) for _ in range(CROWD)]
    crowd = [send(invite_head("none", f"Content-Length: {len(body)}")) for body in bodies]

    assert server.invite(token, world.phone()).status_code == 201

    # Had it waited for them to be timed out, they would now get 408.
    for connection, body in zip(crowd, bodies, strict=True):
        connection.sendall(body)
        assert response_on(connection).status == 401


def test_a_chunked_body_arrives_whole(send, token, world):
    body = b" " * 100_000 + invite_body(world)
    chunks = chunk(body[:-5]) + chunk(body[-5:]) + chunk(b"")
    assert response_on(send(invite_head(token, CHUNKED) + chunks)).status == 201


def test_a_body_that_was_cut_short_is_not_acted_on(server, send, token, world):
    def cut_short():
        return [line for line in server.logged("request.incomplete") if line["status"] == 400]

    body = invite_body(world)
    send(invite_head(token, f"Content-Length: {len(body) + 1}") + body).close()

    eventually(lambda: cut_short() or world.count("company_invitations"))
    assert world.count("company_invitations") == 0


@pytest.mark.parametrize("size", [MAX_BODY_BYTES + 1, MAX_UPLOAD_BYTES + 1])
def test_an_oversize_chunked_body_is_refused(send, token, size):
    request = invite_head(token, CHUNKED) + chunk(b" " * size) + chunk(b"")
    assert json.load(response_on(send(request)))["code"] == "PAYLOAD_TOO_LARGE"


def test_a_body_announced_as_oversize_is_refused_unread(send, token):
    connection = send(invite_head(token, f"Content-Length: {MAX_UPLOAD_BYTES + 1}"))
    assert json.load(response_on(connection))["code"] == "PAYLOAD_TOO_LARGE"
    assert connection.recv(1) == b""


def test_unread_exports_hold_no_database_connection(server, send, token, world, agency):
    session = world.sign_in(agency.owner).http.get_cookie("portal_session").value
    items = [{"phoneNumber": world.phone()} for _ in range(300)]
    world.owner_api(agency).post(f"{INVITATIONS}/batch", {"items": items}, key=uuid4())
    # Makes the file too big for the sockets' buffers.
    world.rows("UPDATE identity.company_invitations SET invitee_name = repeat('n', 25000)")
    request = head(f"GET {agency.url}/invitations.csv", f"Cookie: portal_session={session}")

    downloads = [response_on(send(request)) for _ in range(POOL_SIZE + 1)]

    assert {download.status for download in downloads} == {200}
    assert server.invite(token, world.phone()).status_code == 201
    assert downloads[0].read().count(b"\n") == 1 + len(items)
