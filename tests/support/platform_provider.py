"""A platform's OpenID provider on loopback. A test plays its sign-in page, and can make it lie."""

import base64
import hashlib
import secrets
import time
from contextlib import contextmanager
from urllib.parse import urlencode, urlsplit
from uuid import uuid4

import jwt
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.fake_provider import Reply, fake_provider

KEY, OTHER_KEY = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
BUTTON, CLIENT_ID = "Войти через PIN", "portal"
LOGOUT_EVENT = {"http://schemas.openid.net/event/backchannel-logout": {}}


def verified(phone):
    return {"phone_number": phone, "phone_number_verified": True}


class PlatformProvider:
    def __init__(self, world, server):
        self.world, self.server = world, server
        self.issuer = f"{server.url}/{uuid4()}"  # what it says is kept by address
        self.userinfo, self.instead = {}, {}  # the second: a reply by the path's last word
        self._codes, self._latest_sub = {}, None
        server.always(self._answer)

    def callback(self, left, sub, *, key=KEY, **claims):
        """Where the provider sends back the person whom the portal has just sent to it."""
        assert left.url.startswith(f"{self.issuer}/authorize?")
        asked, code = left.query, secrets.token_hex()
        usual = {"sub": str(sub), "nonce": asked["nonce"], "auth_time": time.time()}
        self._codes[code] = (asked, str(sub), self.signed(key, **usual | claims))
        back = urlencode({"code": code, "state": asked["state"]})
        return f"{urlsplit(asked['redirect_uri']).path}?{back}"

    def sign_in(self, sub, browser=None, *, at="/sign-in", **claims):
        """Gives the page that the person ends on."""
        browser = browser or self.world.browser()
        return browser.get(self.callback(browser.get(at).click(BUTTON), sub, **claims))

    def log_out(self, key=KEY, **claims):
        return self.post_logout(self.signed(key, **{"events": LOGOUT_EVENT} | claims))

    def post_logout(self, token):
        http = self.world.app.test_client()
        return http.post("/sign-in/oidc/logout", data={"logout_token": token}).status_code

    def signed(self, key=KEY, **claims):
        now = int(time.time())
        claims = {"iss": self.issuer, "aud": CLIENT_ID, "iat": now, "exp": now + 3600} | claims
        given = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(given, key, "ES256", {"kid": "1"})

    def calls(self, word):
        return sum(request.path.endswith(f"/{word}") for request in self.server.requests)

    def _answer(self, request):
        word = request.path.rpartition("/")[2]
        if word in self.instead:
            return self.instead[word]
        if word == "token":
            return self._redeem(request)
        if word == "keys":
            public = jwt.get_algorithm_by_name("ES256").to_jwk(KEY.public_key(), as_dict=True)
            return {"keys": [public | {"kid": "1"}]}
        if word == "userinfo":
            return {"sub": self._latest_sub} | self.userinfo
        return {
            "issuer": self.issuer,
            "authorization_endpoint": f"{self.issuer}/authorize",
            "token_endpoint": f"{self.issuer}/token",
            "userinfo_endpoint": f"{self.issuer}/userinfo",
            "jwks_uri": f"{self.issuer}/keys",
        }

    def _redeem(self, request):
        if (
            request.headers["Authorization"]
            != f"Basic {base64.b64encode(b'portal:s3cret').decode()}"
        ):
            return Reply({"error": "invalid_client"}, 401)
        asked, self._latest_sub, id_token = self._codes.pop(request.form["code"], ({}, None, None))
        digest = hashlib.sha256(request.form["code_verifier"].encode()).digest()
        if asked.get("code_challenge") != base64.urlsafe_b64encode(digest).rstrip(b"=").decode():
            return Reply({"error": "invalid_grant"}, 400)
        return {"access_token": "opaque", "token_type": "Bearer", "id_token": id_token}


@contextmanager
def platform_provider(world):
    with fake_provider() as server:
        provider = PlatformProvider(world, server)
        world.configure(
            oidc_issuer=provider.issuer,
            oidc_client_id=CLIENT_ID,
            oidc_client_secret="s3cret",
            oidc_name="PIN",
        )
        try:
            yield provider
        finally:
            world.configure(oidc_issuer="", oidc_only=False)
