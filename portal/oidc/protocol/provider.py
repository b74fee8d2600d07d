"""The OpenID provider. Authlib keeps the protocol; this wires it to apps, grants and keys."""

from typing import Any

from authlib.oauth2.multiple_response_types import MultipleResponseTypes, ResponseMode
from authlib.oauth2.rfc6749 import (
    AuthorizationResponse,
    AuthorizationServer,
    OAuth2Request,
    OAuth2Response,
    ResourceProtector,
)
from authlib.oauth2.rfc6750 import BearerTokenValidator
from authlib.oauth2.rfc7009 import RevocationEndpoint
from authlib.oauth2.rfc9207 import IssuerParameter
from authlib.oidc.core import UserInfo, UserInfoEndpoint
from authlib.oidc.rpinitiated import EndSessionEndpoint
from joserfc.jwk import KeySet, RSAKey

from portal.oidc.claims import CLAIMS
from portal.oidc.grants import end_grants
from portal.oidc.models import AUTH_METHODS, SCOPES, App, Grant
from portal.oidc.protocol.flows import (
    AlreadyAnswered,
    Challenge,
    CodeFlow,
    FirstIdToken,
    RefreshedIdToken,
    RefreshFlow,
    next_tokens,
)
from portal.oidc.protocol.messages import Call, OAuthAnswer
from portal.oidc.protocol.refreshes import keep_answer
from portal.oidc.registry import find_app
from portal.oidc.signing_keys import ALGORITHM, published_keys, signing_key
from portal.oidc.tokens import Subject, Token, read_token
from portal.settings import current_settings

_RESPONSE_MODES = ["query", "form_post"]

_Request = OAuth2Request[App, Subject]


class _Provider(AuthorizationServer[App, Subject, OAuthAnswer]):
    defer_anonymous_errors = False  # or a person would spend an SMS on a request that must fail

    def query_client(self, client_id: str) -> App | None:
        return find_app(client_id)

    def resolve_jwks(self) -> KeySet:
        return published_keys()

    def resolve_signing_key(self, alg: str) -> RSAKey:
        return signing_key()

    def create_oauth2_request(self, request: Call) -> Call:
        return request

    def handle_response(
        self, status: int | None, body: dict[str, Any] | str | None, headers: list[tuple[str, str]]
    ) -> OAuthAnswer:
        return OAuthAnswer("" if body is None else body, status or 200, dict(headers))

    def save_token(self, token: dict[str, Any], request: _Request) -> None:
        """Does nothing: no token is stored."""

    def send_signal(self, name: str, *args: Any, **kwargs: Any) -> None:
        """Does nothing: no signal has a listener."""


class _Issuer(IssuerParameter):
    def get_issuer(self) -> str:
        return current_settings().base_url


class _ResponseModes(MultipleResponseTypes):
    def get_server_metadata(self) -> dict[str, Any]:
        return {"response_modes_supported": _RESPONSE_MODES}


class _FormPost(ResponseMode):
    """Gives the form as data, for a page of ours: Authlib's own has an inline script."""

    RESPONSE_MODES = ["form_post"]  # noqa: RUF012 - Authlib's own attribute

    def encode(self, response: AuthorizationResponse) -> OAuth2Response:
        return OAuth2Response(200, {"action": response.redirect_uri, "fields": response.params}, [])


class _EndSession(EndSessionEndpoint[App, Subject]):
    def is_post_logout_redirect_uri_legitimate(self, *request_and_client: object) -> bool:
        return True  # it is registered, and the page asks before it signs anyone out


class _AccessTokens(BearerTokenValidator[Token]):
    def authenticate_token(self, token_string: str) -> Token | None:
        return read_token("access_token", token_string)


class _UserInfo(UserInfoEndpoint[App, Subject]):
    def generate_user_info(
        self, user: Subject, scope: str, claims: dict[str, Any] | None
    ) -> UserInfo:
        return UserInfo(user.claims(scope))


class _Revocation(RevocationEndpoint[App, Subject, Token]):
    CLIENT_AUTH_METHODS = AUTH_METHODS

    def query_token(self, token_string: str, token_type_hint: str) -> Token | None:
        return read_token("refresh_token", token_string) or read_token("access_token", token_string)

    def revoke_token(self, token: Token, request: _Request) -> None:
        end_grants(Grant.id == token.grant.id)


def _assemble() -> _Provider:
    server, access_tokens = _Provider(), ResourceProtector[Token]()
    access_tokens.register_token_validator(_AccessTokens())
    server.register_token_generator("default", next_tokens)
    server.register_grant(CodeFlow, [FirstIdToken(), Challenge()])
    server.register_grant(RefreshFlow, [RefreshedIdToken()])
    server.register_extension(_ResponseModes([_FormPost()]))
    server.register_extension(_Issuer())
    server.register_endpoint(_UserInfo(resource_protector=access_tokens))
    server.register_endpoint(_Revocation)
    server.register_endpoint(_EndSession)
    return server


provider = _assemble()


def trade_for_tokens(call: Call) -> OAuthAnswer:
    try:
        answer = provider.create_token_response(call)
    except AlreadyAnswered as first:
        return OAuthAnswer(first.answer, 200, dict(RefreshFlow.TOKEN_RESPONSE_HEADER))
    if answer.status == 200 and call.payload.grant_type == RefreshFlow.GRANT_TYPE:
        assert isinstance(answer.body, dict)
        keep_answer(call.refresh_token, answer.body)
    return answer


def discovery_document(**paths: str) -> dict[str, object]:
    issuer = current_settings().base_url
    return {
        "issuer": issuer,
        **{name: issuer + path for name, path in paths.items()},
        "scopes_supported": SCOPES,
        "claims_supported": CLAIMS,
        "response_types_supported": ["code"],
        "response_modes_supported": _RESPONSE_MODES,
        "grant_types_supported": [CodeFlow.GRANT_TYPE, RefreshFlow.GRANT_TYPE],
        "code_challenge_methods_supported": Challenge.SUPPORTED_CODE_CHALLENGE_METHOD,
        "subject_types_supported": ["public"],
        "id_token_signing_alg_values_supported": [ALGORITHM],
        "token_endpoint_auth_methods_supported": AUTH_METHODS,
        "revocation_endpoint_auth_methods_supported": AUTH_METHODS,
        "request_uri_parameter_supported": False,
        "authorization_response_iss_parameter_supported": True,
        "backchannel_logout_supported": True,
        "backchannel_logout_session_supported": True,
    }
