"""A company with one of everything, and a walk of every route over its things."""

from typing import NamedTuple
from uuid import uuid4

from portal.companies.access import Actor
from portal.core.db.session import Model
from portal.crm.connecting import connect, connection_of
from portal.crm.kinds import CrmKind
from portal.crm.matching import save_matches
from tests.guards.open_routes import BODIES, INVITEE_ONLY, OWN_ACCOUNT, PUBLIC
from tests.support.api import COMPANY
from tests.support.inbound_hooks import InboundHook
from tests.support.integrations import api_key, app_of, company_key, webhook
from tests.support.lists import paste
from tests.support.offices import ask_to_join, join_link, office
from tests.support.paperwork import CONSENT, INN, ask, publish, receipts_of
from tests.support.passkeys import stored_passkey
from tests.support.staff import report_lost, staff_record

SECRET = "Тайна"  # in the name of everything that the victim has


def url_values(world, victim):
    """What fills each URL parameter. A new one needs a line here.

    A name after a blueprint's or an endpoint's is for that one alone.
    """
    browser = world.browser(victim.owner)
    invitation_id = world.invite(victim, inviteeName=SECRET)
    browser.post(f"{victim.url}/invitations/{invitation_id}/notes", {"text": SECRET})
    link = join_link(world, victim, name=SECRET)
    ask_to_join(world, link, SECRET)
    (asked,) = world.owner_api(victim).get(f"{COMPANY}/join-requests").json["items"]
    ask_to_join(world, link, SECRET)
    (rejected,) = world.rows(
        "UPDATE identity.join_requests SET status = 'Rejected' WHERE id <> :id RETURNING id",
        id=asked["joinRequestId"],
    )
    sent = paste(browser, victim, f"{SECRET} {world.phone()}").submit("Отправить 1 приглашение")
    record_id = staff_record(world, victim, name=SECRET)
    report_lost(world.owner_api(victim), world.member(victim, name=SECRET), world.phone())
    (lost,) = world.rows(
        "UPDATE identity.recovery_requests SET status = 'Proven', proven_at = now() RETURNING id"
    )
    member = world.member(victim, name=SECRET)
    return {
        **paperwork_values(world, victim, member, browser),
        **integration_values(world, victim),
        "company_id": victim.id,
        "record_id": record_id,
        "confirming.link": record_id,
        "operator_lost_phones.request_id": lost.id,
        "invitation_id": invitation_id,
        "note_id": world.rows("SELECT id FROM identity.invitation_notes")[0].id,
        "run_id": browser.post(f"{victim.url}/invitations/all/Revoke").path.rpartition("/")[2],
        "office_id": office(world, victim, SECRET),
        "link_id": link["joinLinkId"],
        "join_link_id": link["joinLinkId"],
        "join_request_id": asked["joinRequestId"],
        "request_id": rejected.id,
        "link": str(world.invite(victim, inviteeName=SECRET)),
        "user_id": member.id,
        "role_id": world.role(victim, name=SECRET),
        "draft_id": paste(browser, victim, f"{SECRET} {world.phone()}").path.rpartition("/")[2],
        "list_id": sent.path.rpartition("/")[2],
        "session_id": world.rows("SELECT id FROM identity.sessions")[0].id,
        "passkey_id": stored_passkey(world, victim.owner, SECRET),
        "extension": "csv",
        "action": "Revoke",
    }


def integration_values(world, victim):
    app_id, hook = app_of(world, victim, SECRET), InboundHook(world, victim, name=SECRET)
    endpoint_id = webhook(world, victim, f"https://crm.example.com/{SECRET}").id
    hook.send("+4915112345678", name=SECRET)  # which waits for a manager
    return {
        "key_id": api_key(world, victim, name=SECRET).key.id,
        "api_key_id": company_key(world, victim, name=SECRET).key.id,
        "app_id": app_id,
        "client_id": app_id,
        "endpoint_id": endpoint_id,
        "webhook_id": endpoint_id,
        "delivery_id": uuid4(),  # only ever beside an endpoint's id
        "hook_id": hook.id,
        "inbound_hook_id": hook.id,
        "call_id": world.rows("SELECT id FROM identity.inbound_calls")[0].id,
    }


def paperwork_values(world, victim, member, browser):
    """Nothing is required, so that others can still join."""
    api, theirs = world.owner_api(victim), world.browser(member)
    version = publish(api, title=SECRET, text=SECRET, required=False)
    ask(api, INN | {"label": SECRET, "required": False})
    theirs.post(f"/account/documents/{victim.id}", {"acceptedVersionIds": version["versionId"]})
    draft = browser.post(f"{victim.url}/settings/documents/new", CONSENT | {"title": SECRET})
    policy = world.browser(world.operator()).post("/operator/documents/new", CONSENT)
    policy_id = policy.path.rpartition("/")[2]
    policy.submit("Опубликовать")
    theirs.post("/account/documents/portal", {"acceptedVersionIds": policy_id})
    (to_the_portal,) = world.rows("SELECT id FROM identity.receipts WHERE company_id IS NULL")
    return {
        "document_id": version["documentId"],
        "version_id": draft.path.rpartition("/")[2],
        "publishing.retire.version_id": version["versionId"],
        "operator_publishing.version_id": policy_id,
        "receipt_id": receipts_of(api, member)[0]["receiptId"],
        "operator_receipts.receipt_id": to_the_portal.id,
        "key": INN["key"],
    }


class Route(NamedTuple):
    endpoint: str
    method: str
    url: str
    parameters: set[str]

    @property
    def is_api(self):
        return self.url.startswith("/api/")

    @property
    def is_for_operators(self):
        return self.url.startswith(("/operator", "/api/v1/platform/"))

    @property
    def is_for_a_sync_key(self):
        return self.endpoint.startswith("api.sync.")


def routes(app, values):
    for rule in app.url_map.iter_rules():
        if rule.endpoint in PUBLIC:
            continue
        unknown = rule.arguments - values.keys()
        assert not unknown, f"{rule}: add {sorted(unknown)} to url_values"
        blueprint = rule.endpoint.rpartition(".")[0]
        shared = {n: values.get(f"{blueprint}.{n}", values[n]) for n in rule.arguments}
        _, url = rule.build({n: values.get(f"{rule.endpoint}.{n}", shared[n]) for n in shared})
        methods = rule.methods - ({"OPTIONS"} if rule.provide_automatic_options else set())
        yield from (Route(rule.endpoint, m, url, rule.arguments) for m in sorted(methods))


class Caller:
    """Has a valid CSRF token and idempotency key, so that only a guard can stop it."""

    def __init__(self, world, person=None, company=None, browser=None):
        browser = browser or world.browser(person)
        self.world, self.http = world, browser.http
        self.csrf_token = browser.get("/").value("csrf_token")
        self.api, self.fields = world.api(person, company), {}

    def open(self, route):
        body = BODIES.get(route.endpoint, {})
        if route.is_api:
            path, key = route.url.removeprefix("/api/v1"), "0" * 32
            return self.api.call(route.method, path, body, key=key, buffered=True)
        form = body | self.fields | {"csrf_token": self.csrf_token}
        return self.http.open(route.url, method=route.method, data=form, buffered=True)

    def holes(self, routes, is_refusal):
        found, before = [], self._everything_stored()
        for route in routes:
            response = self.open(route)
            after = self._everything_stored()
            faults = {
                f"answers {response.status_code}": not is_refusal(route, response),
                "shows the victim's data": SECRET in response.text,
                "changes data": after != before,
            }
            found += [f"{route.method} {route.endpoint} {f}" for f, so in faults.items() if so]
            before = after
        return found

    def _everything_stored(self):
        tables = [table.fullname for table in Model.metadata.sorted_tables]
        sql = " UNION ALL ".join(f"SELECT CAST(t AS text) FROM {table} t" for table in tables)
        return sorted(self.world.rows(sql))


class Scene:
    def __init__(self, world):
        self.world = world
        world.configure(signup=True)
        self.victim = world.company(SECRET, owner_name=SECRET)
        self.values = url_values(world, self.victim)
        self.rival = world.company()
        self._rivals_browser = world.browser(self.rival.owner)

    def connect_crm(self, b24):
        self.world.configure(signup=True, webhooks_allow_private=True)
        b24.add_user(NAME=SECRET)
        owner = Actor(self.victim.owner.id, self.victim.id)
        with self.world.app.app_context():
            connect(owner, CrmKind.BITRIX24, b24.webhook_url)
        with self.world.transaction():
            chosen = {
                "connectionId": connection_of(self.victim.id).id,
                "departments": {"else": "1"},
            }
            save_matches(owner, chosen)

    def rival_in(self, company):
        return Caller(self.world, self.rival.owner, company, self._rivals_browser)

    def routes(self, *, without=(), **values):
        found = routes(self.world.app, self.values | values)
        return [route for route in found if route.endpoint not in without]

    def company_routes(self, **values):
        return self.routes(without=OWN_ACCOUNT | INVITEE_ONLY, **values)

    def openings(self, endpoints):
        """Their routes, with the query that some cannot do without."""
        queries = {
            "invitations.confirm_revoking": f"?selected={self.values['invitation_id']}",
            "report.people": "?who=joined",
        }
        found = [route for route in self.routes() if route.endpoint in endpoints]
        return [r._replace(url=r.url + queries.get(r.endpoint, "")) for r in found]

    def closed_to(self, endpoints):
        return [route for route in self.company_routes() if route.endpoint not in endpoints]

    def operators_routes(self):
        return [route for route in self.routes() if route.is_for_operators]

    def open_to_a_stranger(self):
        return Caller(self.world).holes(self.routes(without=INVITEE_ONLY), asks_to_sign_in)

    def open_to_an_agent(self):
        agent = Caller(self.world, self.world.member(self.victim), self.victim)
        return agent.holes(self.company_routes(), forbids)

    def open_to_a_rival(self):
        """Its token names the victim's company, which a token is free to do."""
        return self.rival_in(self.victim).holes(self.company_routes(), forbids)

    def open_from_the_rivals_own_company(self):
        """Where the rival has every permission, and only the ids are the victim's."""
        rival = self.rival_in(self.rival)
        crossing = [
            route
            for route in self.company_routes(company_id=self.rival.id)
            if route.parameters - {"company_id", "extension", "action", "key"}
        ]
        return rival.holes(crossing, turns_away)


def asks_to_sign_in(route, response):
    if route.is_api:
        return response.status_code == 401
    return response.status_code == 303 and response.location.startswith("/sign-in")


def forbids(route, response):
    return response.status_code == 403


def turns_away(route, response):
    return response.status_code in {303, 403, 404, 409}
