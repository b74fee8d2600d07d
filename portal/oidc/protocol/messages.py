"""OAuth's requests and answers as plain values, so that the provider knows nothing of Flask."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from authlib.oauth2.rfc6749 import OAuth2Payload, OAuth2Request
from werkzeug.datastructures import MultiDict

from portal.oidc.models import SCOPES, App
from portal.oidc.tokens import Subject
from portal.settings import current_settings


class OAuthAnswer(NamedTuple):
    """For a browser it is a redirect, a form to post, or an error with no address to go to."""

    body: dict[str, Any] | str
    status: int
    headers: dict[str, str]


class _Parameters(OAuth2Payload):
    def __init__(self, sent: MultiDict[str, str]) -> None:
        self._sent = sent

    @property
    def data(self) -> Mapping[str, str]:
        return self._sent

    @property
    def datalist(self) -> Mapping[str, list[str]]:
        return self._sent.to_dict(flat=False)

    @property
    def scope(self) -> str | None:
        """The known scopes asked for. Others are ignored: clients ask for `groups` and the like."""
        asked = self._sent.get("scope", "").split()
        return " ".join(known for known in SCOPES if known in asked) or None


class Call(OAuth2Request[App, Subject]):
    """An OAuth request. It cannot be made unless the portal's address is https or loopback."""

    def __init__(self, method: str, sent: MultiDict[str, str], authorization: str = "") -> None:
        headers = {"Authorization": authorization} if authorization else {}
        super().__init__(method, current_settings().base_url, headers=headers)
        # RFC 6749: a parameter with no value counts as left out.
        self.payload = _Parameters(MultiDict([(k, v) for k, v in sent.items(multi=True) if v]))

    @property
    def form(self) -> Mapping[str, str]:
        return self.payload.data
