"""Clients that invite, accept and revoke, each call on one key; and founders of agencies."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, replace
from uuid import uuid4

from tests.faults.agencies import live_a_life
from tests.faults.client import Client
from tests.faults.history import Call, Diary, Seat
from tests.faults.lists import Lists
from tests.faults.visitors import Visitor
from tests.support.api import INVITATIONS
from tests.support.system_roles import AGENT_ROLE_ID

CLIENTS = 8
_COMPANIES = 30
_LONGEST_PAUSE_SECONDS = 1.5  # some invitations end before their SMS leaves, and some after
_REPEATS = 0.2
_FOUNDERS_REST_SECONDS = 40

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
UPDATE identity.company_invitations
SET expires_at = least(expires_at, now()), created_at = least(created_at, now() - interval '1 s')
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
        self.diary = Diary()
        self.stopping = threading.Event()
        self.http, self.clients = Client(rig), []
        self._rig = rig
        scene = rig.set_the_scene(_COMPANIES + 1, seats // _COMPANIES)
        (for_lists, owner_id, _), *companies = scene["companies"]
        self._owners = {company_id: owner_id for company_id, owner_id, _ in companies}
        self._stories = iter([_story(s, rng) for s in _seats(companies, scene["people"], rng)])
        self.sender = Visitor(rig, self.diary, owner_id)
        self.lists = Lists(rig, self.diary, self.sender, for_lists)

    def answers_so_far(self):
        """Raises whatever has stopped a client."""
        for client in self.clients:
            if client.done():
                client.result()
        return len(self.calls)

    def be_a_founder(self, closes):
        """Of one agency at least. The release had no sign-up."""
        while not self._rig.is_up_to_date.wait(0.2):
            if self.stopping.is_set():
                return
        while True:
            live_a_life(self._rig, self.diary, closes=closes)
            if self.stopping.wait(_FOUNDERS_REST_SECONDS):
                return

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
        seat, invitation_id = call.seat, call.invitation_id
        owner = (self._owners[seat.company_id], seat.company_id)
        invitee = {"phoneNumber": seat.phone, "targetRoleId": seat.role_id}
        request = {
            "invite": (INVITATIONS, owner, invitee),
            "revoke": (f"{INVITATIONS}/{invitation_id}/revoke", owner),
            "accept": (f"/me/agent-invitations/{invitation_id}/accept", [seat.user_id]),
        }[call.action]
        response, setbacks, _ = self.http.call("POST", *request, key=call.key)
        call = replace(call, status=response.status_code, body=response.json(), setbacks=setbacks)
        self.calls.append(call)
        return call


def _seats(companies, people, rng):
    """Each company invites each person once, so a second invitation is always a fault."""
    seats = [
        Seat(company_id, *person, rng.choice([str(AGENT_ROLE_ID), manager_role_id]))
        for (company_id, _, manager_role_id), person in itertools.product(companies, people)
    ]
    return rng.sample(seats, len(seats))


def _story(seat, rng):
    repeated = rng.getrandbits(32) if rng.random() < _REPEATS else None
    return Story(seat, rng.choice(_SEQUELS), rng.uniform(0, _LONGEST_PAUSE_SECONDS), repeated)


@contextmanager
def running_load(rig, rng, seats):
    """On leaving, each client finishes the story it has begun."""
    load = Load(rig, rng, seats)
    with load.http, load.sender.http, ThreadPoolExecutor(CLIENTS + 2) as threads:
        clients = load.clients = [threads.submit(load.be_a_client) for _ in range(CLIENTS)]
        clients += [threads.submit(load.be_a_founder, closes) for closes in (True, False)]
        try:
            yield load
        finally:
            load.stopping.set()
            while wait(clients, 0.5).not_done:
                rig.tend()
            for client in clients:
                client.result()
