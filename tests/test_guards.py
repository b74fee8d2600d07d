"""Walks every route as people who have no business there.

A new route passes only if it refuses them, or is listed here with a reason.
"""

import re
from typing import NamedTuple
from uuid import uuid4

import pytest

from portal.app import create_app
from portal.companies.access import Actor
from portal.core.db.session import Model, db
from portal.crm.connecting import connect, connection_of
from portal.crm.kinds import CrmKind
from portal.crm.matching import save_matches
from portal.invitations.reading.queries import find_invitation_unchecked
from tests.support.api import COMPANY, ApiClient
from tests.support.bitrix24 import running_bitrix24
from tests.support.inbound_hooks import InboundHook
from tests.support.integrations import api_key, app_of, company_key, webhook
from tests.support.lists import paste
from tests.support.offices import ask_to_join, join_link, office
from tests.support.paperwork import CONSENT, INN, ask, publish, receipts_of
from tests.support.passkeys import stored_passkey
from tests.support.staff import hiring_only_role, pause, report_lost, resume, staff_record
from tests.support.system_roles import OWNER_ROLE_ID
from tests.support.team import HIRING, INTEGRATIONS, MEMBERS, READING, set_roles
from tests.support.world import World

pytestmark = pytest.mark.slow

PUBLIC = {
    "static": "styles and scripts",
    "health.alive": "for load balancers",
    "health.ready": "for load balancers",
    "health.metrics": "has a token of its own",
    "home.start": "the sign-in form, or a redirect",
    "signin.phone_form": "signing in",
    "signin.send_code": "signing in",
    "signin.code_form": "signing in",
    "signin.link_form": "the secret is in the link",
    "signin.use_link": "the secret is in the link",
    "signin.sign_out": "ends only the caller's session",
    "signin.choose_language": "sets only the caller's language",
    "passkeys.use": "signing in",
    "platform_sign_in.start": "signing in",
    "platform_sign_in.callback": "signing in",
    "platform_logout.log_out": "takes a token that the platform signed",
    "no_code.ways": "shows only what a code page sealed for this browser",
    "no_code.call": "shows only this browser's own check",
    "signup.form": "sign-up",
    "signup.send_code": "sign-up",
    "signup.code_form": "sign-up",
    "first_run.form": "the secret is in the link",
    "first_run.finish": "the secret is in the link",
    "help.show": "the same for everyone",
    "help.picture": "the same for everyone",
    "logos.show": "invitees see it before signing in",
    "documents.show": "a published text, which invitees read before they join",
    "documents.file": "a published text, which invitees read before they join",
    "invitee.report": "for someone with no account; it only stops the SMS and tells the operator",
    "invitee.show": "the link is safe to forward",
    "invitee.send_code": "the code goes to the invited phone",
    "invitee.code_form": "signing in",
    "invitee.not_me": "for someone with no account; it only stops the SMS",
    "join_by_link.show": "the link is printed on posters",
    "join_by_link.send_code": "signing in, on the link's budget",
    "join_by_link.code_form": "signing in",
    "join_by_link.ask": "asks only for the caller's own proven phone",
    "join_by_link.withdraw": "withdraws only the caller's own request",
    "confirming.show": "the link is safe to forward, and is printed on posters",
    "confirming.send_code": "the code goes to the listed phone",
    "confirming.code_form": "signing in",
    "confirming.not_me": "for someone with no account; it only stops the SMS",
    "confirming.report": "for someone with no account; it stops the SMS and tells the operator",
    "whose_account.long_unused": "signing in, with a phone that this browser has just proven",
    "new_phone.show": "names only the company and the masked new number",
    "new_phone.send_code": "the code goes to the new number",
    "new_phone.code_form": "proves the new number to an operator, and signs nobody in",
    "new_phone.not_me": "for someone with no account; it only ends the request and its SMS",
    "sms_reports.receive": "the address is signed",
    "oauth_endpoints.discovery": "the same for everyone",
    "oauth_endpoints.keys": "the public halves",
    "oauth_endpoints.token": "takes an app's secret",
    "oauth_endpoints.revoke": "takes an app's secret",
    "oauth_endpoints.userinfo": "takes an app's access token",
    "oauth_endpoints.as_a_link": "only redirects to the same address",
    "oauth.authorize": "signing in to an app",
    "oauth.answer": "records only the caller's own consent",
    "oauth.logout": "ends only the caller's session, or the sign-in that an ID token names",
    "oauth.confirm_logout": "ends only the caller's session, or the sign-in that an ID token names",
    "api.reference.openapi": "the same for everyone",
    "api.reference.schema": "the same for everyone",
    "api.reference.page": "the same for everyone",
    "api.auth.send_code": "signing in",
    "api.auth.create_token": "signing in",
    "api.inbound_hooks.call": "the secret is in the address",
}

# These lead to the link's public page for anyone, and must change nothing.
INVITEE_ONLY = {
    "invitee.accept": "acts only for the invited phone",
    "invitee.decline": "acts only for the invited phone",
    "confirming.confirm": "acts only for the listed phone",
    "confirming.decline": "acts only for the listed phone",
}

# Any signed-in person may call these, but not on someone else's things.
OWN_ACCOUNT = {
    "home.mine": "one's own companies and invitations",
    "signup.create": "one's own new agency",
    "account.show": "one's own account",
    "account.rename": "one's own name",
    "account.allow_sms": "stops on one's own phone",
    "account.withdraw_from_app": "one's own consents",
    "account.end_session": "one's own sessions",
    "account.end_all_sessions": "one's own sessions",
    "account.confirm_leaving": "any member may leave",
    "account.leave": "any member may leave",
    "change_phone.form": "one's own phone",
    "change_phone.start": "one's own phone",
    "change_phone.old_code": "one's own phone",
    "change_phone.new_code": "one's own phone",
    "passkeys.proof": "one's own passkeys",
    "passkeys.form": "one's own passkeys",
    "passkeys.add": "one's own passkeys",
    "passkeys.show": "one's own passkeys",
    "passkeys.rename": "one's own passkeys",
    "passkeys.remove": "one's own passkeys",
    "own_paperwork.index": "one's own receipts",
    "own_paperwork.form": "one's own ticks and answers",
    "own_paperwork.save": "one's own ticks and answers",
    "own_paperwork.receipt": "one's own receipts",
    "own_paperwork.withdraw": "one's own receipts",
    "own_paperwork.download": "one's own data",
    "api.paperwork.own_receipts": "one's own receipts",
    "api.paperwork.withdraw": "one's own receipts",
    "api.me.read": "one's own account",
    "api.me.invitations": "invitations to one's own phone",
    "api.me.accept": "invitations to one's own phone",
    "api.me.decline": "invitations to one's own phone",
    "api.me.leave": "any member may leave",
    "api.me.release_phone": "one's own phone",
    "whose_account.not_me": "one's own phone",
    "api.staff.list_mine": "staff records with one's own phone",
    "api.staff.confirm": "staff records with one's own phone",
    "api.staff.decline": "staff records with one's own phone",
}

# All of a company that `identity.users.read` opens.
FOR_A_READER = {
    *("overview.index", "overview.activity", "invitations.index", "invitations.show"),
    *("team.index", "team.member", "staff.index", "join_requests.index"),
    *("report.index", "report.people", "report.download", "export.download", "export.team"),
    *("api.invitations.index", "api.invitations.read", "api.staff.list_records"),
    *("api.team.list_members", "api.team.read_member", "api.team.list_roles"),
    *("api.joining.list_requests", "api.offices.index", "api.company.read"),
    *("agreements.index", "agreements.of_one", "agreements.receipt"),
    *("api.paperwork.list_documents", "api.paperwork.list_questions"),
    "api.paperwork.members_receipts",
}

# All of a company that a role which only hires opens.
FOR_A_RECRUITER = FOR_A_READER | {
    *("overview.choose_digest", "company.form", "team.add_note", "team.delete_note"),
    *("invite.form", "invite.check", "invite.review", "invite.send"),
    *("invitations.add_note", "invitations.delete_note", "invitations.invite_again"),
    *("invitations.revoke", "invitations.confirm_revoking", "invitations.revoke_selected"),
    *("invitations.resend", "select_all.plan", "select_all.show", "select_all.confirm"),
    *("lists.form", "lists.upload", "lists.preview", "lists.left_out", "lists.delete"),
    *("lists.choose_columns", "lists.amend_or_confirm", "sent_lists.show"),
    *("join_links.index", "join_links.form", "join_links.create", "join_links.show"),
    *("join_links.poster", "join_links.delete"),
    *("join_requests.approve", "join_requests.reject", "join_requests.reopen"),
    *("staff.poster", "staff.text", "staff.remove"),
    *("waiting_calls.index", "waiting_calls.review", "waiting_calls.pass_over"),
    *("api.invitations.invite", "api.invitations.invite_batch", "api.invitations.preview"),
    *("api.invitations.revoke", "api.invitations.resend"),
    *("api.staff.put_records", "api.staff.remove_record"),
    *("api.joining.list_links", "api.joining.create_link", "api.joining.delete_link"),
    *("api.joining.approve", "api.joining.reject"),
}

# For routes that read their input before they look for the thing in the URL.
BODIES = {
    "api.team.set_roles": {"roleIds": []},
    "api.team.update_role": {"name": "Чужая роль"},
    "api.team.report_lost_phone": {"phoneNumber": "+79265550199"},
    "pausing.lost_phone": {"phoneNumber": "+79265550199"},
    "api.paperwork.publish_version": CONSENT,
    "roles.save": {"name": "Чужая роль"},
    "passkeys.rename": {"name": "Чужой ключ"},
    "invitations.add_note": {"text": "Чужая заметка"},
    "team.add_note": {"text": "Чужая заметка"},
    "crm_matching.match": {"user": "make", "connectionId": str(uuid4())},
}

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


@pytest.fixture
def scene(world):
    with running_bitrix24() as b24:
        (scene := Scene(world)).connect_crm(b24)
        yield scene


def test_a_stranger_is_asked_to_sign_in(scene):
    assert scene.open_to_a_stranger() == []


def test_a_plain_agent_is_forbidden(scene):
    assert scene.open_to_an_agent() == []


@pytest.mark.parametrize("who", ["owner", "manager"])
def test_a_paused_member_has_only_their_own_account_until_they_are_resumed(world, scene, who):
    victim, api = scene.victim, world.owner_api(scene.victim)
    person = world.member(victim, world.role(victim, HIRING, INTEGRATIONS))
    if who == "owner":
        assert set_roles(api, person, OWNER_ROLE_ID).status_code == 200
    by_token_and_session, by_key = Caller(world, person, victim), Caller(world)
    by_key.api = ApiClient(world.app, api_key(world, victim, by=person).secret)

    def answers():
        page = by_token_and_session.http.get(f"{victim.url}/team")
        calls = [caller.api.get(MEMBERS) for caller in (by_token_and_session, by_key)]
        return [answer.status_code for answer in (page, *calls)]

    assert answers() == [200] * 3
    pause(api, person)

    assert by_token_and_session.holes(scene.company_routes(), forbids) == []
    assert by_key.holes([route for route in scene.routes() if route.is_api], forbids) == []
    own = scene.openings({"home.mine", "account.show", "account.confirm_leaving", "api.me.read"})
    assert {by_token_and_session.open(route).status_code for route in own} == {200}
    resume(api, person)
    assert answers() == [200] * 3


def test_a_reader_opens_the_lists_and_the_report_and_nothing_else(world, scene):
    person = world.member(scene.victim, world.role(scene.victim, READING))
    reader, theirs = Caller(world, person, scene.victim), scene.openings(FOR_A_READER)

    assert reader.holes(scene.closed_to(FOR_A_READER), forbids) == []
    assert {route.method for route in theirs} == {"GET", "HEAD"}
    with world.unchanged():
        assert [r.endpoint for r in theirs if reader.open(r).status_code != 200] == []


def test_a_recruiter_hires_and_changes_no_member(world, scene):
    person = world.member(scene.victim, hiring_only_role(world, scene.victim))
    recruiter = Caller(world, person, scene.victim)

    def team():
        tables = ("agent_memberships", "role_assignments", "role_definitions", "offices")
        return [world.rows(f"SELECT * FROM identity.{table} ORDER BY id") for table in tables]

    assert recruiter.holes(scene.closed_to(FOR_A_RECRUITER), forbids) == []
    before = team()
    answers = [(r.endpoint, recruiter.open(r).status_code) for r in scene.openings(FOR_A_RECRUITER)]
    assert [(name, status) for name, status in answers if status in {401, 403, 500}] == []
    assert team() == before


def test_another_companys_owner_is_forbidden(scene):
    assert scene.open_to_a_rival() == []


def test_an_owner_cannot_reach_another_companys_things_through_their_own(scene):
    assert scene.open_from_the_rivals_own_company() == []


@pytest.mark.parametrize("who", ["owner", "member", "stranger", "former operator"])
def test_the_console_and_platform_are_for_operators_alone(world, scene, travel, who):
    travel(minutes=2)  # a second sign-in code
    person = {
        "owner": lambda: scene.victim.owner,
        "member": lambda: world.member(scene.victim, scene.victim.manager_role_id),
        "stranger": world.user,
        "former operator": world.operator,
    }[who]()
    caller, theirs = Caller(world, person, scene.victim), scene.operators_routes()
    world.rows("UPDATE identity.users SET is_operator = false")

    blueprints = ("operator_", "api.platform.", "api.sync.")
    endpoints = {e for e in world.app.view_functions if e.startswith(blueprints)}
    assert {route.endpoint for route in theirs} == endpoints
    assert caller.holes(theirs, forbids) == []


def test_an_operator_has_no_permission_in_a_company_and_sees_no_candidate(world, scene):
    operator, phone = Caller(world, world.operator(), scene.victim), world.phone()
    world.invite(scene.victim, phone, inviteeName="Кандидат")

    closed = [r for r in scene.company_routes() if r.is_for_a_sync_key or not r.is_for_operators]
    assert operator.holes(closed, forbids) == []
    for route in scene.operators_routes():
        if route.method == "GET" and route not in closed:
            answer = operator.open(route)
            assert answer.status_code in {200, 303}, route
            assert "Кандидат" not in answer.text
            assert phone[-7:] not in re.sub(r"\W", "", answer.text)


def test_a_selection_does_not_reach_another_companys_things(scene):
    """Their ids are in the form, where the walk puts none."""
    ticked = {
        "join_requests": "join_request_id",
        "team_in_bulk": "user_id",
        "invitations": "invitation_id",
        "staff": "record_id",
        "waiting_calls": "call_id",
    }
    rival, found = scene.rival_in(scene.rival), scene.routes(company_id=scene.rival.id)
    for blueprint, name in ticked.items():
        rival.fields = {"selected": scene.values[name], "go": "1"}
        if blueprint == "staff":
            rival.fields["listed"] = ""  # the form that sends, and not the page before it
        theirs = [r for r in found if r.endpoint.startswith(f"{blueprint}.") and r.method == "POST"]
        assert theirs
        assert rival.holes(theirs, turns_away) == []


def test_own_account_routes_do_not_reach_other_peoples_things(scene):
    own = [r for r in scene.routes() if r.endpoint in OWN_ACCOUNT and r.parameters]
    rival = scene.rival_in(scene.rival)
    assert rival.holes(own, turns_away) == []


def test_only_the_invitee_answers_through_the_link(world, scene):
    answers = [r for r in scene.routes() if r.endpoint in INVITEE_ONLY and r.method == "POST"]
    assert len(answers) == len(INVITEE_ONLY)
    agent = Caller(world, world.member(scene.victim))
    for caller in (Caller(world), agent, scene.rival_in(scene.rival)):
        assert caller.holes(answers, turns_away) == []


def test_the_lists_of_ones_own_company_hold_nothing_of_another(scene):
    rival = scene.rival_in(scene.rival)
    for route in scene.routes(company_id=scene.rival.id):
        if route.method == "GET":
            assert SECRET.encode() not in rival.open(route).data, route


def test_the_walk_uses_addresses_that_work_for_the_victim(world, scene, travel):
    travel(minutes=2)  # a second sign-in code
    owner = Caller(world, scene.victim.owner, scene.victim)
    theirs = {route.endpoint for route in scene.company_routes() if not route.is_for_operators}
    reads = [route for route in scene.openings(theirs) if route.method == "GET"]
    assert {route.url: owner.open(route).status_code for route in reads} == {
        route.url: 303 if route.endpoint == "waiting_calls.review" else 200 for route in reads
    }


def test_every_listed_route_exists(world):
    listed = {*PUBLIC, *INVITEE_ONLY, *OWN_ACCOUNT, *BODIES, *FOR_A_RECRUITER}
    assert listed - world.app.view_functions.keys() == set()


@pytest.fixture
def spare_app(world):
    """On the same database. It has served no request, so it still takes routes."""
    app = create_app(world.settings)
    yield app
    with app.app_context():
        db.engine.dispose()


def test_a_route_with_no_guard_fails_the_walk(spare_app):
    @spare_app.get("/c/<id:company_id>/careless/<id:invitation_id>")
    def careless(company_id, invitation_id):
        return find_invitation_unchecked(invitation_id).name

    scene = Scene(World(spare_app))
    for holes in (
        scene.open_to_a_stranger(),
        scene.open_to_an_agent(),
        scene.open_to_a_rival(),
        scene.open_from_the_rivals_own_company(),
    ):
        assert {"GET careless answers 200", "GET careless shows the victim's data"} <= set(holes)


def test_a_route_that_refuses_too_late_fails_the_walk(spare_app):
    world = World(spare_app)

    @spare_app.post("/late")
    def late():
        world.user()
        return "", 403

    assert "POST late changes data" in Scene(world).open_to_an_agent()


def test_an_unknown_url_parameter_says_where_to_add_it(spare_app):
    spare_app.add_url_rule("/things/<thing_id>", "thing", lambda thing_id: "")
    with pytest.raises(AssertionError, match=r"add \['thing_id'\] to url_values"):
        Scene(World(spare_app)).routes()
