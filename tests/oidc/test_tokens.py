import secrets

import pytest

from portal.oidc.grants import MAX_GRANTS
from tests.support.api import COMPANY, ApiClient
from tests.support.apps import CALLBACK, EVERY_SCOPE, Client, error_of, stored
from tests.support.logs import captured_logs
from tests.support.races import at_once
from tests.support.team import remove

INVALID_GRANT = (400, "invalid_grant")


def test_a_code_needs_its_verifier_and_its_redirect_address(world, agency, browser):
    crm = Client(world, agency, redirectUris=[CALLBACK, f"{CALLBACK}2"])
    code, challenge = crm.code(browser), crm.url().split("code_challenge=")[1][:43]

    assert error_of(crm.redeem(code, code_verifier=None)) == (400, "invalid_request")
    for wrong in (
        {"code_verifier": secrets.token_urlsafe(48)},
        {"code_verifier": challenge, "code_challenge_method": "plain"},
        {"redirect_uri": None},
        {"redirect_uri": f"{CALLBACK}2"},
    ):
        assert error_of(crm.redeem(code, **wrong)) == INVALID_GRANT, wrong
    assert crm.redeem(code).headers["Cache-Control"] == "no-store"
    assert [grant.generation for grant in stored(world, "app_grants")] == [1]


def test_an_app_proves_itself_with_its_secret_and_never_in_the_address(crm, browser):
    form = {"grant_type": "authorization_code", "code": crm.code(browser), "client_id": crm.id}
    form |= {"redirect_uri": CALLBACK, "code_verifier": crm.verifier}

    for options in ({}, {"auth": (crm.id, "no")}, {"query_string": {"client_secret": crm.secret}}):
        refused = crm.http.post("/oauth/token", data=form, **options)
        assert error_of(refused) == (401, "invalid_client")
        assert refused.headers["WWW-Authenticate"].startswith("Basic")
    assert (
        crm.http.post("/oauth/token", data=form | {"client_secret": crm.secret}).status_code == 200
    )


@pytest.mark.parametrize("grant_type", ["password", "client_credentials", "implicit"])
def test_there_is_no_other_grant(crm, grant_type):
    assert error_of(crm.token(grant_type=grant_type)) == (400, "unsupported_grant_type")


def test_a_repeated_parameter_is_refused(crm, browser):
    code = crm.code(browser)

    assert error_of(crm.redeem([code, "other"])) == (400, "invalid_request")
    tokens = crm.redeem(code).json
    assert error_of(crm.revoke([tokens["access_token"], "other"])) == (400, "invalid_request")
    assert not crm.is_shut_out(tokens)


def test_a_replayed_code_ends_what_it_gave_and_nothing_else(crm, browser):
    kept, code = crm.sign_in(browser), crm.code(browser)
    given = crm.refresh(crm.redeem(code).json).json

    assert error_of(crm.redeem(code)) == INVALID_GRANT
    assert crm.is_shut_out(given)
    assert not crm.is_shut_out(kept)


def test_a_refresh_token_gives_the_same_answer_for_30_seconds_and_then_ends_its_family(
    crm, browser, travel
):
    first = crm.sign_in(browser)
    second = crm.refresh(first).json
    latest = crm.refresh(second).json

    travel(seconds=20)
    assert (crm.refresh(first).json, crm.refresh(second).json) == (second, latest)

    travel(seconds=11)
    assert error_of(crm.refresh(first)) == INVALID_GRANT
    assert crm.is_shut_out(latest)


def test_refreshes_at_once_get_one_answer_and_end_nothing(crm, browser):
    tokens = crm.sign_in(browser)

    first, *others = at_once(*[lambda: crm.refresh(tokens).json] * 4)

    assert others == [first] * 3
    assert not crm.is_shut_out(first)


def test_a_repeated_refresh_gives_nothing_to_someone_removed_meanwhile(crm, anna, browser, owner):
    tokens = crm.sign_in(browser)
    crm.refresh(tokens)
    remove(owner, anna)

    assert error_of(crm.refresh(tokens)) == INVALID_GRANT


def test_of_uses_of_a_code_at_once_one_wins_and_the_others_end_its_tokens(crm, browser):
    code = crm.code(browser)

    answers = at_once(*[lambda: crm.redeem(code)] * 4)

    won, *lost = sorted(answers, key=lambda answer: answer.status_code)
    assert [*map(error_of, lost)] == [INVALID_GRANT] * 3
    assert crm.is_shut_out(won.json)


def test_another_app_can_neither_use_nor_end_a_sign_in(world, agency, crm, browser):
    other = Client(world, agency)
    other.verifier, code = crm.verifier, crm.code(browser)

    assert error_of(other.redeem(code)) == INVALID_GRANT
    tokens = crm.redeem(code).json
    for refused in (
        other.redeem(code),
        other.refresh(tokens),
        other.revoke(tokens["access_token"]),
    ):
        assert error_of(refused) == INVALID_GRANT
    assert not crm.is_shut_out(tokens)


def test_one_kind_of_token_does_not_pass_for_another(world, agency, crm, anna, browser):
    code = crm.code(browser)
    tokens = crm.sign_in(browser)
    access, refresh, identity = (tokens[f"{kind}_token"] for kind in ("access", "refresh", "id"))

    for wrong in (code, refresh, identity, world.token(anna, agency)):
        assert crm.userinfo({"access_token": wrong}).status_code == 401
    for wrong in (code, access, identity):
        assert error_of(crm.refresh({"refresh_token": wrong})) == INVALID_GRANT
    for wrong in (access, refresh):
        assert error_of(crm.redeem(wrong)) == INVALID_GRANT


def test_an_apps_tokens_do_not_open_the_api(world, agency, crm):
    tokens = crm.sign_in(world.browser(agency.owner))

    for token in (crm.secret, *(tokens[f"{k}_token"] for k in ("access", "refresh", "id"))):
        for path in ("/me", f"{COMPANY}/members"):
            assert ApiClient(world.app, token).get(path).status_code == 401


def test_a_code_lasts_two_minutes_and_an_access_token_five(crm, browser, travel):
    code, tokens = crm.code(browser), crm.sign_in(browser)

    travel(minutes=2)
    assert error_of(crm.redeem(code)) == INVALID_GRANT
    assert crm.userinfo(tokens).status_code == 200
    travel(minutes=3)
    assert 'error="invalid_token"' in crm.userinfo(tokens).headers["WWW-Authenticate"]
    assert crm.userinfo(crm.refresh(tokens).json).status_code == 200


def test_a_sign_in_lapses_after_thirty_days_without_a_refresh(world, crm, browser, travel):
    tokens = crm.sign_in(browser)
    for _ in range(2):
        travel(days=29)
        tokens = crm.refresh(tokens).json

    travel(days=30)
    assert crm.is_shut_out(tokens)
    world.work()
    assert stored(world, "app_grants") == []


def test_a_refresh_may_narrow_the_scope_and_never_widen_it(crm, browser):
    tokens = crm.sign_in(browser, scope="openid profile offline_access")

    assert error_of(crm.refresh(tokens, scope="openid phone")) == (400, "invalid_scope")
    narrow = crm.refresh(tokens, scope="openid").json
    assert "name" not in crm.userinfo(narrow).json
    assert "name" in crm.userinfo(crm.refresh(narrow).json).json


def test_a_scope_that_sign_in_ignored_is_ignored_in_a_refresh(crm, browser):
    scope = f"{EVERY_SCOPE} groups"

    assert crm.refresh(crm.sign_in(browser, scope=scope), scope=scope).json["scope"] == EVERY_SCOPE


def test_userinfo_takes_the_token_from_the_header_or_the_body_and_never_the_address(crm, browser):
    token = crm.sign_in(browser)["access_token"]

    refused = browser.http.get("/oauth/userinfo", query_string={"access_token": token})
    assert (refused.status_code, refused.headers["WWW-Authenticate"][:6]) == (401, "Bearer")
    bearer = {"Authorization": f"Bearer {token}"}
    assert crm.http.post("/oauth/userinfo", headers=bearer).status_code == 200
    body = {"access_token": token}
    assert crm.http.post("/oauth/userinfo", data=body).status_code == 200
    assert crm.http.post("/oauth/userinfo", data=body, headers=bearer).status_code == 400


def test_claims_are_of_the_apps_company_alone(world, agency, crm, anna, browser):
    other = world.company()
    world.member(other, world.role(other, "deals.close"), person=anna)
    world.owner_api(other).patch(f"{COMPANY}/members/{anna.id}", externalId="theirs")
    theirs = Client(world, other)

    ours = crm.userinfo(crm.sign_in(browser)).json
    assert (ours["org_id"], ours["roles"], ours["permissions"]) == (str(agency.id), ["agent"], [])
    assert "external_id" not in ours
    assert theirs.userinfo(theirs.sign_in(browser)).json["permissions"] == ["deals.close"]


@pytest.mark.parametrize("kind", ["access_token", "refresh_token"])
def test_revoking_either_token_ends_the_sign_in_whatever_the_hint(crm, browser, kind):
    tokens = crm.sign_in(browser)
    unproven = crm.http.post("/oauth/revoke", data={"token": tokens[kind], "client_id": crm.id})
    assert error_of(unproven) == (401, "invalid_client")
    assert crm.userinfo(tokens).status_code == 200

    for token in (tokens[kind], tokens[kind], "unknown"):
        assert crm.revoke(token, token_type_hint="refresh_token").status_code == 200
    assert crm.is_shut_out(tokens)


@pytest.mark.slow
def test_sign_ins_are_bounded_and_unused_codes_end_none(world, crm, browser):
    oldest = crm.sign_in(browser)
    codes = [crm.code(browser) for _ in range(MAX_GRANTS + 1)]
    assert len(stored(world, "app_grants")) == MAX_GRANTS + 1
    assert crm.userinfo(oldest).status_code == 200

    assert {crm.redeem(code).status_code for code in codes[1:]} == {200}
    assert crm.is_shut_out(oldest)


def test_logs_hold_no_token_secret_or_phone(world, listening, anna, browser):
    with captured_logs("debug") as stream:
        code = listening.code(browser, login_hint=anna.phone)
        tokens = listening.redeem(code).json
        listening.userinfo(tokens)
        browser.get(listening.logout_url(tokens))
        listening.refresh(tokens)
        world.work()

    logged, (call,) = stream.getvalue(), listening.server.requests
    assert "/oauth/token" in logged
    assert "app.logout_tried" in logged
    hidden = [tokens[f"{kind}_token"] for kind in ("access", "refresh", "id")]
    hidden += [code, listening.secret, listening.verifier, call.form["logout_token"]]
    for secret in (*hidden, anna.phone, "t0ken"):
        assert secret[-10:] not in logged
