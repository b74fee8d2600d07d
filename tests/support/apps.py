"""An app that signs people in by OpenID Connect, played by the test."""

import base64
import hashlib
import secrets
from contextlib import contextmanager
from urllib.parse import urlencode

import jwt

from tests.support.api import COMPANY
from tests.support.fake_provider import Reply, fake_provider
from tests.support.pages import Left

ISSUER = "http://localhost"
CALLBACK = "https://crm.example.com/callback"
EVERY_SCOPE = "openid profile phone offline_access"


class Client:
    def __init__(self, world, company, **fields):
        world.configure(base_url=ISSUER)
        fields = {"name": "CRM", "redirectUris": [CALLBACK], **fields}
        made = world.owner_api(company).post(f"{COMPANY}/apps", fields)
        assert made.status_code == 201, made.json
        self.id, self.secret = made.json["clientId"], made.json["clientSecret"]
        self.http, self.verifier = world.app.test_client(), secrets.token_urlsafe(48)

    def url(self, **changes):
        """Where the app sends a person. None leaves a parameter out."""
        digest = hashlib.sha256(self.verifier.encode()).digest()
        query = {
            "response_type": "code",
            "client_id": self.id,
            "redirect_uri": CALLBACK,
            "scope": EVERY_SCOPE,
            "state": "the state",
            "nonce": "the nonce",
            "code_challenge": base64.urlsafe_b64encode(digest).rstrip(b"=").decode(),
            "code_challenge_method": "S256",
        } | changes
        return "/oauth/authorize?" + urlencode({k: v for k, v in query.items() if v is not None})

    def code(self, browser, **changes):
        """For a signed-in member, who allows the app if asked."""
        came = browser.get(self.url(**changes))
        if not isinstance(came, Left):
            came = came.submit("Разрешить и войти")
        return came.query["code"]

    def token(self, **form):
        form = {name: value for name, value in form.items() if value is not None}
        return self.http.post("/oauth/token", data=form, auth=(self.id, self.secret))

    def redeem(self, code, **changes):
        form = {"redirect_uri": CALLBACK, "code_verifier": self.verifier, **changes}
        return self.token(grant_type="authorization_code", code=code, **form)

    def sign_in(self, browser, **changes):
        answer = self.redeem(self.code(browser, **changes))
        assert answer.status_code == 200, answer.json
        return answer.json

    def refresh(self, tokens, **more):
        return self.token(grant_type="refresh_token", refresh_token=tokens["refresh_token"], **more)

    def userinfo(self, tokens):
        bearer = {"Authorization": f"Bearer {tokens['access_token']}"}
        return self.http.get("/oauth/userinfo", headers=bearer)

    def revoke(self, token, **form):
        form = {"token": token, **form}
        return self.http.post("/oauth/revoke", data=form, auth=(self.id, self.secret))

    def logout_url(self, tokens=None, **query):
        hint = {"id_token_hint": tokens["id_token"]} if tokens else {}
        return "/oauth/logout?" + urlencode(hint | query)

    def is_shut_out(self, tokens):
        """Of both userinfo and refresh. A refresh that works uses the token up."""
        answers = (self.userinfo(tokens).status_code, self.refresh(tokens).json.get("error"))
        assert answers in {(200, None), (401, "invalid_grant")}
        return answers[0] == 401

    def verified(self, token):
        """The claims of an ID or logout token, checked by another library than signed it."""
        keys = jwt.PyJWKSet.from_dict(self.http.get("/oauth/keys").json)
        key = keys[jwt.get_unverified_header(token)["kid"]]
        return jwt.decode(token, key, ["RS256"], audience=self.id, issuer=ISSUER)


class ListeningClient(Client):
    def __init__(self, world, company, server):
        super().__init__(world, company, backchannelLogoutUri=f"{server.url}/logout?key=t0ken")
        self.server = server

    @property
    def logouts(self):
        return [self.verified(request.form["logout_token"]) for request in self.server.requests]


@contextmanager
def with_back_channel(world, company):
    world.configure(webhooks_allow_private=True)
    with fake_provider() as server:
        server.always(Reply())
        yield ListeningClient(world, company, server)


def error_of(answer):
    return answer.status_code, answer.json["error"]


def stored(world, table):
    """The rows of `apps`, `app_consents`, `app_grants`, `app_logouts` or `signing_keys`."""
    return world.rows(f"SELECT * FROM integrations.{table} ORDER BY 1")
