"""Actions on many rows at once: what their caller was told, and what the database then held."""

import re
import time

from tests.faults.history import Bulk
from tests.faults.patience import patiently
from tests.support.api import INVITATIONS
from tests.support.staff import STAFF

_INVITED = "SELECT count(*) FROM identity.company_invitations WHERE phone_number = ANY(%s)"
_REVOKED = f"{_INVITED} AND status = 'Revoked'"
_LISTED = "SELECT count(*) FROM identity.staff_records WHERE phone_number = ANY(%s)"
_REMOVED = """
SELECT count(*) FROM identity.agent_memberships
WHERE company_id = %s AND user_id = ANY(%s::uuid[]) AND status = 'Ended'
"""


class Lists:
    """Of one company."""

    def __init__(self, rig, diary, owner, company_id):
        self._rig, self._diary, self._owner, self._company_id = rig, diary, owner, company_id
        self._pages = f"/c/{company_id}"

    def invite(self, phones):
        def act(**options):
            body = {"items": [{"phoneNumber": phone} for phone in phones]}
            caller = (self._owner.id, self._company_id)
            answer = self._owner.http.call("POST", f"{INVITATIONS}/batch", caller, body, **options)
            items = self._owner.expect("invite a list", answer, 200, 201).json()["items"]
            ids = [item["invitationId"] for item in items if "invitationId" in item]
            self._diary.lists.append(ids)
            return len(ids)

        self._all_or_nothing("invite a list", act, _INVITED, phones)

    def put_staff(self, phones):
        """Gives each phone's record. A repeat is told Unchanged, with the same ids."""
        records = {}

        def act(**options):
            body = {"items": [{"phoneNumber": phone, "name": "Анна"} for phone in phones]}
            caller = (self._owner.id, self._company_id)
            answer = self._owner.http.call("POST", STAFF, caller, body, **options)
            items = self._owner.expect("list the staff", answer, 200).json()["items"]
            records.update(zip(phones, (item.get("staffRecordId") for item in items), strict=True))
            return len({*records.values()} - {None})

        self._all_or_nothing("list the staff", act, _LISTED, phones)
        return records

    def remove(self, user_ids):
        def act(**options):
            form, path = {"selected": user_ids, "go": "1"}, f"{self._pages}/team/several/remove"
            self._owner.post("remove several", path, form, **options)
            return len(user_ids)

        self._all_or_nothing("remove several", act, _REMOVED, self._company_id, user_ids)

    def close(self, name, user_ids):
        def act(**options):
            form, path = {"name": name}, f"{self._pages}/settings/close"
            self._owner.post("close a company", path, form, if_repeated=[403, 404], **options)
            return len(user_ids)

        self._all_or_nothing("close a company", act, _REMOVED, self._company_id, user_ids)

    def revoke_all(self, phones):
        """The request does a part and a worker the rest, so the page must say when it is over."""
        planned = self._owner.post("plan to revoke", f"{self._pages}/invitations/all/Revoke", {})
        path = planned.headers["Location"]
        self._owner.post("revoke all", path, {})

        def last_word():
            time.sleep(0.3)
            page = self._owner.get("see the results", path).text
            return "<progress" not in page and re.search(r'<p role="status">\D*(\d+)', page)

        said = int(patiently(last_word, "a bulk revoke")[1])
        self._diary.bulks.append(
            Bulk("revoke all", len(phones), said, self._count(_REVOKED, phones))
        )

    def _all_or_nothing(self, action, act, *query):
        """The last value of the query is the rows that it is asked to change."""
        meanwhile = []
        said = act(after_a_setback=lambda: meanwhile.append(self._count(*query)))
        found = self._count(*query)
        self._diary.bulks.append(Bulk(action, len(query[-1]), said, found, tuple(meanwhile)))

    def _count(self, *query):
        return self._rig.sql(*query)[0]["count"]
