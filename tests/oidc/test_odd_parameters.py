import base64
import json

import pytest

from tests.support.apps import CALLBACK

pytestmark = pytest.mark.slow


def _jwt(header, claims="{}"):
    parts = (json.dumps(header), claims, "signature")
    return ".".join(base64.urlsafe_b64encode(p.encode()).decode().rstrip("=") for p in parts)


ODD = ["\0", " ", 'я"\\', "a\r\nb: c", "9" * 400, "9" * 5000, "[]", '{"id_token":{"sub":1}}']
ODD_TOKENS = [
    *("..", "я.я.я", "a.b.c.d.e"),
    *map(_jwt, ([], "alg", ["alg"], {}, {"alg": "none"}, {"alg": []}, {"alg": 'я"'})),
    *(_jwt({"alg": "RS256", "kid": kid}) for kid in ('я"', "\0", [], None)),
    *(_jwt({"alg": "RS256", **more}) for more in ({"crit": 1}, {"crit": [[]]}, {"я": 1})),
]
OF_A_SIGN_IN = """response_type client_id redirect_uri scope state nonce code_challenge
    code_challenge_method prompt max_age claims display ui_locales login_hint acr_values"""


def failures(send, names, values):
    sent = [(name, value) for name in names.split() for value in values]
    return [(name, value[:80]) for name, value in sent if send({name: value}).status_code >= 500]


@pytest.mark.parametrize("is_signed_in", [True, False])
def test_no_authorization_request_breaks_the_portal(world, crm, browser, is_signed_in):
    crm.code(browser)
    http = (browser if is_signed_in else world.browser()).http

    def send(odd):
        return http.get(crm.url(**odd))

    assert failures(send, OF_A_SIGN_IN, ODD) == []
    assert failures(send, "id_token_hint", ODD + ODD_TOKENS) == []


def test_no_logout_request_breaks_the_portal(world, crm, browser):
    tokens = crm.sign_in(browser)

    def send(odd):
        return crm.http.get(crm.logout_url(tokens, **{"post_logout_redirect_uri": CALLBACK} | odd))

    assert failures(send, "client_id post_logout_redirect_uri state", ODD) == []
    assert failures(send, "id_token_hint", ODD + ODD_TOKENS) == []


def test_no_call_by_an_app_breaks_the_portal(crm, browser):
    tokens = crm.sign_in(browser)

    def redeem(odd):
        form = {"grant_type": "authorization_code", "redirect_uri": CALLBACK}
        return crm.token(**form | {"code": crm.code(browser), "code_verifier": crm.verifier} | odd)

    def refresh(odd):
        fresh = crm.sign_in(browser)["refresh_token"]
        return crm.token(**{"grant_type": "refresh_token", "refresh_token": fresh} | odd)

    def revoke(odd):
        form = {"client_id": crm.id, "client_secret": crm.secret, "token": tokens["access_token"]}
        return crm.http.post("/oauth/revoke", data=form | odd)

    assert failures(redeem, "grant_type code redirect_uri code_verifier", ODD) == []
    assert failures(refresh, "refresh_token scope", ODD) == []
    assert failures(revoke, "client_id client_secret token token_type_hint", ODD) == []


def test_no_authorization_header_breaks_the_portal(crm):
    basic = [b"\xff:\xff", b"%00:%00", f"{crm.id}:%ed%a0%80".encode(), b":", b"a"]
    odd = ["Basic", "Basic é", "Bearer", "Bearer é", 'Bearer "', "Other a"]
    for header in odd + [f"Basic {base64.b64encode(pair).decode()}" for pair in basic]:
        for path in ("token", "userinfo", "revoke"):
            form = {"grant_type": "refresh_token", "refresh_token": "a", "token": "a"}
            answer = crm.http.post(f"/oauth/{path}", data=form, headers={"Authorization": header})
            assert answer.status_code in {400, 401}, (path, header)
