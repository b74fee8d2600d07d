"""A client that openapi-python-client makes from the served document."""

import json
import subprocess

from tests.support.integrations import company_key
from tests.support.live import live_server
from tests.support.stock_clients import stock_clients_bin

PROGRAM = """
import json, sys, uuid
from client import AuthenticatedClient
from client.api.events import events_index
from client.api.invitations import invitations_invite, invitations_index
from client.models import InviteRequest

api = AuthenticatedClient(sys.argv[1], token=sys.argv[2])

def invite(phone):
    body = InviteRequest(phone_number=phone)
    return invitations_invite.sync(client=api, body=body, idempotency_key=str(uuid.uuid4()))

made = [invite(phone).invitation_id for phone in sys.argv[3:]]
first = invitations_index.sync(client=api, limit=2)
second = invitations_index.sync(client=api, limit=2, cursor=first.next_cursor)
events = events_index.sync(client=api).items
seen = {
    "made": made,
    "pages": [[item.invitation_id for item in page.items] for page in (first, second)],
    "last_cursor": second.next_cursor,
    "refusal": invite(sys.argv[3]).code,
    "types": [type(event.data).__name__ for event in events],
    "last_event": [events[-1].data.id, events[-1].data.status.name, events[-1].time.year > 2000],
}
print(json.dumps(seen, default=str))
"""


def test_it_invites_pages_and_reads_typed_events(world, agency, tmp_path):
    programs, key = stock_clients_bin(), company_key(world, agency).secret

    def run(program, *arguments):
        argv, env = [programs / program, *arguments], {"PATH": str(programs)}
        done = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    with live_server(world.app) as url:
        options = ["--meta=none", "--output-path=client", "--fail-on-warning"]
        run("openapi-python-client", "generate", f"--url={url}/api/v1/openapi.json", *options)
        seen = json.loads(run("python", "-c", PROGRAM, url, key, *(world.phone() for _ in "abc")))

    one, two, three = seen["made"]
    assert (seen["pages"], seen["last_cursor"]) == ([[three, two], [one]], None)
    assert seen["refusal"] == "IDENTITY_INVITATION_DUPLICATE"
    assert {*seen["types"][:2]} == {"MembershipChanged", "UserAccessChanged"}
    assert seen["types"][2:] == ["InvitationChanged"] * 3
    assert seen["last_event"] == [three, "PENDING", True]
