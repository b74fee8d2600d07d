"""A person at a browser: proving a phone, posting forms, and signing in to a company's app."""

import base64
import hashlib
import itertools
import time
from urllib.parse import urlencode

import httpx

from tests.faults.client import Client, csrf_token_in
from tests.faults.history import Step, TokenCall
from tests.faults.patience import patiently

CALLBACK = "https://crm.example.com/callback"  # read from redirects, and never visited

_WAITS_FOR_A_CODE_SECONDS = 15
_ASKS_FOR_A_PROOF = "/operator/proof"
_VERIFIER = "v" * 64
_CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(_VERIFIER.encode()).digest()).rstrip(b"=")
_numbers = itertools.count(1)


class Surprise(Exception):
    """A step got an answer that the story cannot go on from."""


def new_phone():
    return f"+7917{next(_numbers):07}"


class Visitor:
    def __init__(self, rig, diary, user_id=None):
        # Each from a network of their own, or the limit on codes would stop the run.
        network = ".".join(map(str, next(_numbers).to_bytes(3)))
        self.http = Client(rig, headers={"X-Forwarded-For": f"10.{network}"})
        self._rig, self._diary = rig, diary
        self.id = user_id
        self.phone = self._csrf_token = self._refresh_token = None

    def expect(self, action, answer, *statuses, if_repeated=()):
        """An attempt that got no answer may have worked, so a repeat may be told something else."""
        status = answer.response.status_code
        is_expected = status in statuses or bool(answer.setbacks and status in if_repeated)
        self._diary.steps.append(Step(action, status, is_expected, answer.setbacks))
        if not is_expected:
            raise Surprise
        return answer.response

    def get(self, action, path, *statuses):
        return self.expect(action, self.http.insist("GET", path), *statuses or [200])

    def post(self, action, path, form, *statuses, if_repeated=(), **options):
        answer = self.http.insist(
            "POST", path, data=form | {"csrf_token": self._csrf_token}, **options
        )
        return self.expect(action, answer, *statuses or [303], if_repeated=if_repeated)

    def prove_a_phone(self, page):
        """A fault can cost a code, and another takes a minute. A new number is quicker."""
        self._csrf_token = csrf_token_in(self.get("open a first page", page))
        phone = patiently(lambda: self._prove(page, new_phone()), "a code")
        (user,) = self._rig.sql("SELECT id FROM identity.users WHERE phone_number = %s", phone)
        self.id, self.phone = str(user["id"]), phone

    def _prove(self, page, phone):
        asked = self.post("ask for a code", f"{page}/send-code", {"phoneNumber": phone})
        deadline = time.monotonic() + _WAITS_FOR_A_CODE_SECONDS
        while not (code := self._rig.code_for(phone)):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.1)
        form = {"code": code}
        entered = self.post("enter a code", asked.headers["Location"], form, if_repeated=[400])
        return entered.status_code == 303 and phone

    def merge_as_an_operator(self, page, keep, drop):
        patiently(lambda: self._merge(page, keep, drop), "a fresh proof")

    def _merge(self, page, keep, drop):
        """Signs in just now. The console takes no proof that a step of the clock has left ahead."""
        self.http.cookies.clear()
        self.prove_a_phone(page)
        self._rig.sql("UPDATE identity.users SET is_operator = true WHERE id = %s", self.id)
        found = self.post("find a person", "/operator/people", {"phoneNumber": keep.phone})
        path = found.headers["Location"].replace("/person?", "/person/merge?")
        form = {"userId": keep.id, "phoneNumber": drop.id, "dropId": drop.id, "reason": "Дубль"}
        answer = self.post("merge", path, form, if_repeated=[400, 404])
        if not answer.headers.get("Location", "").startswith(_ASKS_FOR_A_PROOF):
            return True
        merged = "SELECT FROM identity.users WHERE id = %s AND merged_into_user_id IS NOT NULL"
        return bool(self._rig.sql(merged, drop.id))  # by an attempt whose answer was lost

    def ask_for_app_code(self, app):
        """None if the portal gives none."""
        query = urlencode(
            {
                "response_type": "code",
                "client_id": app.id,
                "redirect_uri": CALLBACK,
                "scope": "openid offline_access",
                "code_challenge": _CHALLENGE,
                "code_challenge_method": "S256",
            }
        )
        page = self.get("come from an app", f"/oauth/authorize?{query}", 200, 302, 303, 403)
        if 'name="allow"' in page.text:
            self.post("allow an app", f"/oauth/answer?{query}", {"for": self.id, "allow": "1"})
            page = self.get("come from an app", f"/oauth/authorize?{query}", 302, 303, 403)
        return httpx.URL(page.headers.get("Location", "")).params.get("code")

    def redeem(self, app, code):
        form = {"code": code, "redirect_uri": CALLBACK, "code_verifier": _VERIFIER}
        return self._ask_for_tokens(app, "authorization_code", form)

    def sign_in_to(self, app):
        """A code whose answer was lost is used up, so this may take several."""
        patiently(lambda: self.redeem(app, self.ask_for_app_code(app)), "a member's tokens")

    def refresh(self, app):
        return self._ask_for_tokens(app, "refresh_token", {"refresh_token": self._refresh_token})

    def _ask_for_tokens(self, app, grant, form):
        form = form | {"grant_type": grant}
        answer = self.http.insist("POST", "/oauth/token", data=form, auth=(app.id, app.secret))
        tokens = self.expect("ask for tokens", answer, 200, 400).json()
        was_issued = "access_token" in tokens
        self._diary.token_calls.append(
            TokenCall(app.company_id, self.id, grant, answer.asked_at, was_issued)
        )
        self._refresh_token = tokens.get("refresh_token", self._refresh_token)
        return was_issued
