"""Calls to the platform's OpenID provider, through Authlib. None is made inside a transaction."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import httpx
import requests
import structlog
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, FrameworkIntegration, OAuth2Mixin, OpenIDMixin
from authlib.integrations.requests_client import OAuth2Session
from authlib.oauth2.claims import JWTClaims
from authlib.oidc.backchannel.logout_token import BACKCHANNEL_LOGOUT_EVENT
from joserfc.errors import InvalidClaimError, MissingClaimError

from portal.accounts.outside_tokens import ALGORITHMS
from portal.core import clock
from portal.core.errors import Refusal
from portal.core.i18n import N_, gettext
from portal.core.outgoing_http import NoReply, exchange
from portal.settings import current_settings

CALLBACK_PATH = "/sign-in/oidc/callback"

_SCOPE = "openid profile phone"
_TIMEOUT_SECONDS = 5  # of each call
_KEPT_SECONDS = 10  # any longer, and people would be sent to a provider that has gone down
_MAX_BODY_BYTES = 256 * 1024
_LEEWAY_SECONDS = int(clock.TOLERANCE.total_seconds())
_TRY_LATER = {"server_error", "temporarily_unavailable"}
_UNUSABLE_ANSWER = (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError)

_calls = threading.BoundedSemaphore(32)  # a provider that hangs must not take every thread

log = structlog.get_logger()


class PlatformRefusal(Refusal):
    """Why a sign-in through the platform did not happen. The message may name the platform."""

    code = "IDENTITY_PLATFORM_SIGN_IN_FAILED"
    status = 403

    @property
    def title(self) -> str:
        return gettext(self.message, platform=current_settings().platform_name)


class ProviderIsDown(PlatformRefusal):
    status = 503
    message = N_("%(platform)s does not answer at the moment. Try again in a minute")


class ProviderRefused(PlatformRefusal):
    message = N_("%(platform)s did not confirm the sign-in")


def authorization_url(**parameters: str) -> str:
    with _calling() as client:
        return str(client.create_authorization_url(_redirect_uri(), **parameters)["url"])


def redeem(code: str, *, code_verifier: str, nonce: str) -> dict[str, Any]:
    """The checked claims of the ID token, and of the user-info endpoint if it names no phone."""
    with _calling() as client:
        token = client.fetch_access_token(_redirect_uri(), code=code, code_verifier=code_verifier)
        claims = client.parse_id_token(token, nonce, leeway=_LEEWAY_SECONDS)
        if claims is None:
            raise refusal_for("no_id_token")
        if "phone_number" in claims or "userinfo_endpoint" not in client.server_metadata:
            return dict(claims)
        more = client.userinfo(token={**token, "userinfo": claims})
        about_them = ("name", "phone_number", "phone_number_verified")
        return {**claims, **{name: more[name] for name in about_them if name in more}}


def read_logout_token(token: str) -> dict[str, Any]:
    with _calling() as client:
        audience = current_settings().oidc_client_id
        claims = client.parse_id_token(
            {"id_token": token},
            None,
            {
                "iss": {"essential": True},
                "aud": {"essential": True, "values": [audience]},
                "iat": {"essential": True},
            },
            _LogoutClaims,
            _LEEWAY_SECONDS,
        )
        return dict(claims or {})


def refusal_for(error: str, detail: str = "") -> PlatformRefusal:
    """Logs an OAuth error, and gives what to tell the person."""
    log.warning("platform.refused", error=error[:100], detail=detail[:200])
    return ProviderIsDown() if error in _TRY_LATER else ProviderRefused()


class _LogoutClaims(JWTClaims):
    """Back-Channel Logout 1.0, section 2.6. Authlib makes these tokens, but does not check them."""

    def validate(self, now: int | None = None, leeway: int = 0) -> None:
        super().validate(now, leeway)
        events = self.get("events")
        if not (
            isinstance(events, dict) and isinstance(events.get(BACKCHANNEL_LOGOUT_EVENT), dict)
        ):
            raise InvalidClaimError("events")
        if "nonce" in self:
            raise InvalidClaimError("nonce")
        if not (self.get("sub") or self.get("sid")):
            raise MissingClaimError("sub")


class _Session(OAuth2Session):
    """Sends through `exchange`, whose deadline also covers a name look-up and a slow drip."""

    def send(self, request: requests.PreparedRequest, **_: Any) -> requests.Response:
        call = httpx.Request(
            str(request.method),
            str(request.url),
            headers={**request.headers, "Accept-Encoding": "identity"},  # type: ignore[arg-type]
            content=request.body,  # type: ignore[arg-type]
        )
        reply = exchange(call, _TIMEOUT_SECONDS, max_body_bytes=_MAX_BODY_BYTES)
        if isinstance(reply, NoReply):
            raise requests.ConnectionError(f"{call.url.path}: {reply.cause}")
        if reply.status >= 500 or reply.status == 429:
            raise requests.ConnectionError(f"{call.url.path}: HTTP {reply.status}")
        response = requests.Response()
        response.status_code, response.url = reply.status, str(request.url)
        response._content = reply.body
        return response


class _Client(OAuth2Mixin[requests.Response], OpenIDMixin, BaseApp[requests.Response]):
    client_cls = _Session

    def load_server_metadata(self) -> dict[str, Any]:
        """Takes the same signatures as in outside tokens, whatever else the provider offers."""
        return super().load_server_metadata() | {
            "id_token_signing_alg_values_supported": ALGORITHMS
        }


@contextmanager
def _calling() -> Iterator[_Client]:
    """Gives the client, and turns whatever goes wrong with it into a refusal."""
    if not _calls.acquire(blocking=False):
        log.warning("platform.unavailable", error="too many calls are waiting")
        raise ProviderIsDown
    settings = current_settings()
    try:
        yield _client(
            settings.oidc_issuer,
            settings.oidc_client_id,
            settings.oidc_client_secret,
            period=time.monotonic() // _KEPT_SECONDS,
        )
    except AuthlibBaseError as error:
        raise refusal_for(str(error.error), str(error.description or "")) from None
    except _UNUSABLE_ANSWER as error:
        cause = str(error) if isinstance(error, OSError) else type(error).__name__
        log.warning("platform.unavailable", error=cause)
        raise ProviderIsDown from None
    finally:
        _calls.release()


@lru_cache(maxsize=1)
def _client(issuer: str, client_id: str, secret: str, *, period: float) -> _Client:
    """It keeps the provider's discovery document and keys, so each period has a new one."""
    return _Client(
        FrameworkIntegration("platform"),
        client_id=client_id,
        client_secret=secret,
        issuer=issuer,
        server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": _SCOPE, "code_challenge_method": "S256"},
    )


def _redirect_uri() -> str:
    return current_settings().base_url + CALLBACK_PATH
