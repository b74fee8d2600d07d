from datetime import timedelta
from uuid import uuid4

import jwt
import pytest

from portal.accounts.sessions import sign_out_everywhere
from portal.accounts.users import lock_user
from portal.core import clock
from tests.support.api import INVITATIONS, ApiClient, api_routes, problem

UNAUTHORIZED = (401, "UNAUTHORIZED")


def claims_of(token):
    return jwt.decode(token, options={"verify_signature": False})


def test_every_route_but_sign_in_needs_a_token(world):
    routes = [route for route in api_routes(world.app) if not route.is_open]
    assert ("api.me.read", "GET", "/me") in routes

    for route in routes:
        response = world.api().call(route.method, route.path)
        assert problem(response) == UNAUTHORIZED, route
        assert response.headers["WWW-Authenticate"] == "Bearer"


@pytest.mark.parametrize("header", ["Bearer", "Bearer a.b.c", "Bearer é", "Bearer a=b", "Basic {}"])
def test_a_malformed_authorization_header_is_refused(world, agency, header):
    headers = {"Authorization": header.format(world.token(agency.owner))}
    assert problem(world.api().call("GET", "/me", headers=headers)) == UNAUTHORIZED


def test_a_token_lasts_an_hour(world, agency):
    with clock.set_back(timedelta(minutes=55)):
        recent = world.owner_api(agency)
    with clock.set_back(timedelta(minutes=61)):
        expired = world.owner_api(agency)

    with world.unchanged():
        assert problem(expired.invite(world.phone())) == UNAUTHORIZED
    assert recent.invite(world.phone()).status_code == 201


@pytest.mark.parametrize(("key", "algorithm"), [(None, "none"), ("another key" * 4, "HS256")])
def test_a_token_that_the_portal_did_not_sign_is_refused(world, agency, key, algorithm):
    token = jwt.encode(claims_of(world.token(agency.owner, agency)), key, algorithm)
    with world.unchanged():
        assert problem(ApiClient(world.app, token).invite(world.phone())) == UNAUTHORIZED


def test_signing_out_everywhere_ends_that_persons_earlier_tokens(world):
    anna = world.user()
    hers, another = world.api(anna), world.api(world.user())
    with world.transaction():
        sign_out_everywhere(anna.id)

    assert problem(hers.get("/me")) == UNAUTHORIZED
    assert another.get("/me").status_code == 200
    assert world.api(anna).get("/me").status_code == 200


@pytest.mark.parametrize("is_invited", [True, False])
@pytest.mark.parametrize("ending", ["signed out", "merged"])
def test_an_ended_token_accepts_nothing_and_learns_of_no_invitation(
    world, agency, ending, is_invited
):
    anna, kept = world.user(), world.user()
    hers, invitation_id = world.api(anna), world.invite(agency, anna.phone)
    with world.transaction():
        if ending == "merged":  # with the epoch as it was
            lock_user(anna.id).merged_into_user_id = kept.id
        else:
            sign_out_everywhere(anna.id)

    with world.unchanged():
        assert problem(hers.accept(invitation_id if is_invited else uuid4())) == UNAUTHORIZED


def test_a_phone_change_ends_earlier_tokens(world):
    anna = world.user()
    api = world.api(anna)
    world.change_phone(anna, world.phone())

    assert problem(api.get("/me")) == UNAUTHORIZED


def test_cookies_do_not_authenticate(world, agency):
    browser = world.browser(agency.owner)
    assert browser.http.get_cookie("portal_session")

    assert problem(browser.http.get("/api/v1/me")) == UNAUTHORIZED


def test_company_routes_need_a_company_that_the_caller_manages(world, agency):
    invitation_id, rival = world.invite(agency), world.company()
    callers = [
        world.api(agency.owner),
        world.api(rival.owner, agency),
        world.api(world.member(agency), agency),
    ]
    with world.unchanged():
        for api in callers:
            assert problem(api.invite(world.phone())) == (403, "FORBIDDEN")
            assert problem(api.get(INVITATIONS)) == (403, "FORBIDDEN")
            assert problem(api.get(f"{INVITATIONS}/{invitation_id}")) == (403, "FORBIDDEN")


@pytest.mark.parametrize("exists", [True, False])
def test_sign_in_names_the_company_asked_for_but_grants_nothing_in_it(world, agency, exists):
    anna, company_id = world.user(), agency.id if exists else uuid4()
    world.api().post("/auth/codes", {"phoneNumber": anna.phone})
    proof = {"phoneNumber": anna.phone, "code": world.last_code(anna.phone)}

    token = world.api().post("/auth/tokens", proof | {"companyId": company_id}).json["accessToken"]

    claims = claims_of(token)
    assert (claims["sub"], claims["tenant_id"]) == (str(anna.id), str(company_id))
    assert problem(ApiClient(world.app, token).get(INVITATIONS)) == (403, "FORBIDDEN")
