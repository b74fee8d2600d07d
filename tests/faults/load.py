"""Clients that invite, accept and revoke, and retry on the same key until they have an answer."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from uuid import uuid4

import httpx

from portal.accounts.tokens import issue_token
from portal.accounts.users import find_or_create_user
from portal.companies.models import AGENT_ROLE_ID
from tests.faults.history import Call, Seat
from tests.support.api import INVITATIONS
from tests.support.waiting import DEADLINE

CLIENTS = 8
_COMPANIES = 30
_LONGEST_PAUSE_SECONDS = 1.5  # some invitations end before their SMS leaves, and some after
_REPEATS = 0.2

# What follows an invite. Two steps are taken at the same moment.
_SEQUELS = [
    (),
    (),
    ("accept",),
    ("accept",),
    ("revoke",),
    ("expire",),
    ("accept", "revoke"),
    ("accept", "expire"),
    ("accept", "accept"),
]
# A lifetime is at least a day, so this stands in for waiting. The portal does the expiring.
_MAKE_OVERDUE = """
UPDATE identity.company_invitations SET expires_at = least(expires_at, now())
WHERE id = %s AND status = 'Pending'
"""


@dataclass(frozen=True)
class Story:
    seat: Seat
    sequel: tuple[str, ...]
    pause: float
    repeated: int | None  # picks an earlier call to make again, perhaps from before a fault


class Load:
    def __init__(self, rig, rng, seats):
        self.calls = []
        self.made_overdue = set()
        self.stopping = threading.Event()
        self._rig = rig
        self._tokens = {}  # by the id of a company, for its owner, or of an invitee
        self._stories = iter([_story(seat, rng) for seat in self._seats(rng, seats)])
        # A new connection for each call, so that both web processes get some.
        limits = httpx.Limits(max_keepalive_connections=0)
        self.http = httpx.Client(
            base_url=f"{rig.server.url}/api/v1", trust_env=False, timeout=10, limits=limits
        )

    def be_a_client(self):
        with ThreadPoolExecutor(2) as hands:
            for story in self._stories:
                self._play(story, hands)
                if self.stopping.is_set():
                    return

    def _play(self, story, hands):
        invite = self._send(Call("invite", str(uuid4()), story.seat))
        time.sleep(story.pause)
        if invite.succeeded:
            list(hands.map(self._follow, itertools.repeat(invite), story.sequel))
        if story.repeated is not None:
            earlier = self.calls[story.repeated % len(self.calls)]
            if earlier.succeeded:
                self._send(earlier)

    def _follow(self, invite, step):
        invitation_id = invite.body["invitationId"]
        if step == "expire":
            self.made_overdue.add(invitation_id)
            self._rig.sql(_MAKE_OVERDUE, invitation_id)
        else:
            self._send(Call(step, str(uuid4()), invite.seat, invitation_id))

    def _send(self, call):
        deadline, setbacks = time.monotonic() + 2 * DEADLINE, []
        while True:
            try:
                response = self._post(call)
            except httpx.TransportError:
                setbacks.append("no answer")
            else:
                if response.status_code < 500 and "CONCURRENCY_CONFLICT" not in response.text:
                    break
                setbacks.append(str(response.status_code))
            assert time.monotonic() < deadline, f"the portal did not come back: {setbacks[-1]}"
            time.sleep(0.2)
        call = replace(
            call, status=response.status_code, body=response.json(), setbacks=tuple(setbacks)
        )
        self.calls.append(call)
        return call

    def _post(self, call):
        seat, invitation_id = call.seat, call.invitation_id
        invitee = {"phoneNumber": seat.phone, "targetRoleId": seat.role_id}
        caller, path, body = {
            "invite": (seat.company_id, INVITATIONS, invitee),
            "revoke": (seat.company_id, f"{INVITATIONS}/{invitation_id}/revoke", None),
            "accept": (seat.user_id, f"/me/agent-invitations/{invitation_id}/accept", None),
        }[call.action]
        headers = {"Authorization": f"Bearer {self._tokens[caller]}", "Idempotency-Key": call.key}
        return self.http.post(path, json=body, headers=headers)

    def _seats(self, rng, count):
        """Each company invites each person once, so a second invitation is always a fault."""
        with self._rig.world() as world:
            companies = [world.company() for _ in range(_COMPANIES)]
            self._tokens |= {str(c.id): world.token(c.owner, c) for c in companies}
            with world.transaction():
                people = [
                    find_or_create_user(world.phone(), None) for _ in range(count // _COMPANIES)
                ]
                self._tokens |= {str(person.id): issue_token(person, None) for person in people}
        seats = [
            Seat(str(company.id), str(person.id), person.phone_number, str(role_id))
            for company, person in itertools.product(companies, people)
            for role_id in [rng.choice([AGENT_ROLE_ID, company.manager_role_id])]
        ]
        return rng.sample(seats, len(seats))


def _story(seat, rng):
    repeated = rng.getrandbits(32) if rng.random() < _REPEATS else None
    return Story(seat, rng.choice(_SEQUELS), rng.uniform(0, _LONGEST_PAUSE_SECONDS), repeated)


@contextmanager
def running_load(rig, rng, seats):
    """On leaving, each client finishes the story it has begun."""
    load = Load(rig, rng, seats)
    with load.http, ThreadPoolExecutor(CLIENTS) as threads:
        clients = [threads.submit(load.be_a_client) for _ in range(CLIENTS)]
        try:
            yield load
        finally:
            load.stopping.set()
            for client in clients:
                client.result()
