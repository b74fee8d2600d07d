"""The life of an agency: it signs up, takes people on, lets them go, and perhaps closes."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import NamedTuple

import httpx

from portal.workflows.chasing import CHUNK_SIZE
from tests.faults.history import Agency, Removal
from tests.faults.lists import Lists
from tests.faults.visitors import CALLBACK, Surprise, Visitor, new_phone
from tests.support.api import COMPANY

_NAME = "Свой дом"
_JOINERS = 4
_LIST_SIZE = CHUNK_SIZE + 10  # so that a worker has to finish revoking it


class App(NamedTuple):
    company_id: str
    id: str
    secret: str


def live_a_life(rig, diary, *, closes):
    """A surprise ends it early. The checker finds that among the steps."""
    with ExitStack() as browsers, suppress(Surprise):
        people = [Visitor(rig, diary) for _ in range(1 + _JOINERS)]
        for person in people:
            browsers.enter_context(person.http)
        _Life(rig, diary, *people).live(closes)


class _Life:
    def __init__(self, rig, diary, owner, *joiners):
        self._rig, self._diary, self._owner, self._joiners = rig, diary, owner, joiners

    def live(self, closes):
        self._sign_up()
        made = self._manage("add an app", "POST", "/apps", name="CRM", redirectUris=[CALLBACK])
        self._app = App(self._id, made["clientId"], made["clientSecret"])
        self._take_people_on()
        lists = Lists(self._rig, self._diary, self._owner, self._id)
        phones = [new_phone() for _ in range(_LIST_SIZE)]
        lists.invite(phones)
        lists.revoke_all(phones)

        first, *several, last = self._joiners
        self._let_go([first], self._remove)
        self._let_go(several, lists.remove)
        staying = [self._owner, last]
        if closes:
            self._let_go(staying, lambda user_ids: lists.close(_NAME, user_ids))
        self._diary.agencies.append(
            Agency(
                id=self._id,
                founder_id=self._owner.id,
                status="Closed" if closes else "Active",
                members=frozenset(() if closes else (person.id for person in staying)),
                requests=tuple(sorted((person.id, "Approved") for person in self._joiners)),
            )
        )

    def _sign_up(self):
        self._owner.prove_a_phone("/start")
        started = self._owner.post("sign up", "/start", {"ownerName": "Вера", "name": _NAME})
        self._id = started.headers["Location"].split("/")[2]

    def _take_people_on(self):
        link = self._manage("make a join link", "POST", "/join-links", name="Ярмарка")
        page = httpx.URL(link["url"]).path
        for person in self._joiners:
            person.prove_a_phone(page)
            person.post("ask to join", f"{page}/ask", {"name": "Глеб"})
        for request in self._requests():
            path = f"/join-requests/{request['joinRequestId']}/approve"
            self._manage("approve a request", "POST", path, if_repeated=[409])
        invitations = {r["phoneNumber"]: r["invitationId"] for r in self._requests()}
        self._diary.approved.update(filter(None, invitations.values()))
        for person in self._joiners:
            path = f"/me/agent-invitations/{invitations.get(person.phone)}/accept"
            person.expect("join", person.http.call("POST", path, [person.id]), 200)

    def _requests(self):
        return self._manage("list requests", "GET", "/join-requests")["items"]

    def _let_go(self, people, remove):
        """Their app keeps refreshing meanwhile, and afterwards tries every way to a token."""
        app, is_over = self._app, threading.Event()

        def keep_refreshing(person):
            while person.refresh(app) and not is_over.wait(0.2):
                pass

        for person in people:
            person.sign_in_to(app)
            person.refresh(app)
        spare_codes = [person.ask_for_app_code(app) for person in people]
        with ThreadPoolExecutor(1) as hand:
            refreshing = hand.submit(keep_refreshing, people[0])
            try:
                remove([person.id for person in people])
                now = time.monotonic()
            finally:
                is_over.set()
            refreshing.result()
        for person, spare_code in zip(people, spare_codes, strict=True):
            self._diary.removals.append(Removal(self._id, person.id, now))
            person.refresh(app)
            for code in filter(None, [spare_code, person.ask_for_app_code(app)]):
                person.redeem(app, code)

    def _remove(self, user_ids):
        self._manage("remove a member", "DELETE", f"/members/{user_ids[0]}", if_repeated=[404])

    def _manage(self, action, method, path, if_repeated=(), **body):
        caller = (self._owner.id, self._id)
        answer = self._owner.http.call(method, COMPANY + path, caller, body or None)
        response = self._owner.expect(action, answer, 200, 201, 204, if_repeated=if_repeated)
        return response.content and response.json()
