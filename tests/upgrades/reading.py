"""Reads an installation through its API and pages, the same way in the release and today."""

from datetime import UTC, datetime
from uuid import UUID

from portal.accounts.tokens import issue_token
from portal.accounts.users import get_user
from portal.core import clock
from tests.support.api import COMPANY, INVITATIONS, ApiClient

LISTS = (INVITATIONS, f"{COMPANY}/members", f"{COMPANY}/roles", f"{COMPANY}/events")
_ITEM_IDS = ("invitationId", "userId", "roleId", "position", "companyId")
# The first release had none of these.
LATER_LISTS = {
    f"{COMPANY}/api-keys": "apiKeyId",
    f"{COMPANY}/apps": "clientId",
    f"{COMPANY}/join-links": "joinLinkId",
    f"{COMPANY}/join-requests": "joinRequestId",
    f"{COMPANY}/offices": "officeId",
}


def at(moment):
    return clock.set_back(clock.now() - moment)


def api_of(world, user_id, company_id=None):
    with at(datetime.now(UTC)), world.transaction():  # a token's expiry goes by the real clock
        token = issue_token(get_user(UUID(str(user_id))), company_id)
    return ApiClient(world.app, token)


def read_answers(world, manifest):
    """What each company's owner, each person and each key is told."""
    answers = {}
    for name, company in manifest["companies"].items():
        owner = api_of(world, company["ownerId"], company["id"])
        answers[name] = {
            _last_word(path): _by_id(owner.get(path, limit=200).json) for path in LISTS
        }
        for path in manifest.get("laterLists", []):
            items = owner.get(path).json.get("items", [])
            answers[name][_last_word(path)] = {item[LATER_LISTS[path]]: item for item in items}
    for name, user_id in manifest["people"].items():
        person = api_of(world, user_id)
        paths = ("/me", "/me/agent-invitations")
        answers[name] = {_last_word(path): _by_id(person.get(path).json) for path in paths}
    for name, secret in manifest["keys"].items():
        key = ApiClient(world.app, secret)
        answers[name] = {f"opens {_last_word(p)}": key.get(p).status_code == 200 for p in LISTS}
    return answers


def _last_word(path):
    return path.rpartition("/")[2]


def _by_id(answer):
    """Lists of things become objects, so that a difference names its thing."""
    lists = answer.keys() & {"items", "memberships"}
    return answer | {field: {_id_of(item): item for item in answer[field]} for field in lists}


def _id_of(item):
    return next(str(item[field]) for field in _ITEM_IDS if field in item)


def broken_pages(browser, pages):
    """`pages` gives the texts that each address must show."""
    for address, texts in pages.items():
        response = browser.http.get(address, buffered=True)
        if response.status_code != 200:
            yield f"{address} answers {response.status_code}"
        else:
            yield from (f"{address} lacks {text}" for text in texts if text not in response.text)
