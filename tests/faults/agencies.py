"""The life of an agency: it signs up, brings in its people, lets some go, and perhaps closes."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import NamedTuple

import httpx

from portal.chasing.select_all import CHUNK_SIZE
from tests.faults.history import Agency, Removal
from tests.faults.lists import Lists
from tests.faults.visitors import CALLBACK, Surprise, Visitor, new_phone
from tests.support.api import COMPANY
from tests.support.staff import MY_STAFF

_NAME = "Свой дом"
_JOINERS = 4
_UNCONFIRMED = 20
_LIST_SIZE = CHUNK_SIZE + 10  # so that a worker has to finish revoking it


class App(NamedTuple):
    company_id: str
    id: str
    secret: str


def live_a_life(rig, diary, *, closes):
    """A surprise ends it early. The checker finds that among the steps."""
    with ExitStack() as browsers, suppress(Surprise):
        people = [Visitor(rig, diary) for _ in range(4 + _JOINERS)]
        for person in people:
            browsers.enter_context(person.http)
        _Life(rig, diary, *people).live(closes)


class _Life:
    def __init__(self, rig, diary, owner, operator, old_hand, twin, *joiners):
        self._rig, self._diary, self._owner, self._joiners = rig, diary, owner, joiners
        self._operator, self._old_hand, self._twin = operator, old_hand, twin

    def live(self, closes):
        self._sign_up()
        made = self._manage("add an app", "POST", "/apps", name="CRM", redirectUris=[CALLBACK])
        self._app = App(self._id, made["clientId"], made["clientSecret"])
        self._take_people_on()
        lists = Lists(self._rig, self._diary, self._owner, self._id)
        unconfirmed = self._bring_in_the_staff(lists)
        phones = [new_phone() for _ in range(_LIST_SIZE)]
        lists.invite(phones)
        lists.revoke_all(phones)

        first, *several, last = self._joiners
        self._let_go([first], self._remove)
        self._let_go(several, lists.remove)
        self._let_go([self._twin], self._merge, "merge")
        self._pause_for_a_while(last)
        staying = [self._owner, last, self._old_hand]
        if closes:
            self._let_go(staying, lambda user_ids: lists.close(_NAME, user_ids))
            staying = unconfirmed = []
        else:
            self._let_go([self._old_hand], self._pause, "pause")
        self._diary.agencies.append(
            Agency(
                id=self._id,
                founder_id=self._owner.id,
                status="Closed" if closes else "Active",
                members=frozenset(person.id for person in staying),
                requests=tuple(sorted((person.id, "Approved") for person in self._joiners)),
                paused=frozenset(() if closes else [self._old_hand.id]),
                unconfirmed=frozenset(unconfirmed),
                headcount=len(staying) + len(unconfirmed),
            )
        )

    def _sign_up(self):
        self._owner.prove_a_phone("/start")
        started = self._owner.post("sign up", "/start", {"ownerName": "Вера", "name": _NAME})
        self._id = started.headers["Location"].split("/")[2]

    def _take_people_on(self):
        link = self._manage("make a join link", "POST", "/join-links", name="Ярмарка")
        page = self._join_page = httpx.URL(link["url"]).path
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

    def _bring_in_the_staff(self, lists):
        """Two numbers of one person confirm. Gives the phones that do not."""
        both, others = (self._old_hand, self._twin), [new_phone() for _ in range(_UNCONFIRMED)]
        for person in both:
            person.prove_a_phone(self._join_page)
        records = lists.put_staff([*(person.phone for person in both), *others])
        for person in both:
            answer = person.http.call(
                "POST", f"{MY_STAFF}/{records[person.phone]}/confirm", [person.id]
            )
            person.expect("confirm", answer, 200, if_repeated=[409])
        return others

    def _merge(self, user_ids):
        self._operator.merge_as_an_operator(self._join_page, self._old_hand, self._twin)

    def _pause(self, user_ids):
        self._manage("pause", "POST", f"/members/{user_ids[0]}/pause")

    def _pause_for_a_while(self, person):
        (pause,) = self._let_go([person], self._pause, "pause")
        removals = self._diary.removals
        removals[removals.index(pause)] = pause._replace(until=time.monotonic())
        self._manage("resume", "POST", f"/members/{person.id}/resume")
        person.sign_in_to(self._app)

    def _requests(self):
        return self._manage("list requests", "GET", "/join-requests")["items"]

    def _let_go(self, people, remove, cause="removal"):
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
        removals = [Removal(self._id, person.id, now, cause) for person in people]
        self._diary.removals.extend(removals)
        for person, spare_code in zip(people, spare_codes, strict=True):
            person.refresh(app)
            for code in filter(None, [spare_code, person.ask_for_app_code(app)]):
                person.redeem(app, code)
        return removals

    def _remove(self, user_ids):
        self._manage("remove a member", "DELETE", f"/members/{user_ids[0]}", if_repeated=[404])

    def _manage(self, action, method, path, if_repeated=(), **body):
        caller = (self._owner.id, self._id)
        answer = self._owner.http.call(method, COMPANY + path, caller, body or None)
        response = self._owner.expect(action, answer, 200, 201, 204, if_repeated=if_repeated)
        return response.content and response.json()
