"""Walks every route as people who have no business there.

A new route passes only if it refuses them, or is listed in `open_routes`.
"""

import re

import pytest

from portal.app import create_app
from portal.core.db.session import db
from portal.invitations.reading.queries import find_invitation_unchecked
from tests.guards.open_routes import (
    BODIES,
    FOR_A_READER,
    FOR_A_RECRUITER,
    INVITEE_ONLY,
    OWN_ACCOUNT,
    PUBLIC,
)
from tests.guards.walk import (
    SECRET,
    Caller,
    Scene,
    forbids,
    turns_away,
)
from tests.support.api import ApiClient
from tests.support.bitrix24 import running_bitrix24
from tests.support.integrations import api_key
from tests.support.staff import hiring_only_role, pause, resume
from tests.support.system_roles import OWNER_ROLE_ID
from tests.support.team import HIRING, INTEGRATIONS, MEMBERS, READING, set_roles
from tests.support.world import World

pytestmark = pytest.mark.slow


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
