from typing import NamedTuple
from uuid import uuid4

from tests.support.contract import check_against_contract

COMPANY = "/companies/my"
PLATFORM = "/platform/companies"
INVITATIONS = f"{COMPANY}/agent-invitations"


class ApiClient:
    def __init__(self, app, token):
        self._client = app.test_client()
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}

    def call(self, method, path, json=None, *, key=None, headers=None, **options):
        headers = self._headers | ({"Idempotency-Key": str(key)} if key else {}) | (headers or {})
        if json is not None:
            options["json"] = json
        response = self._client.open(f"/api/v1{path}", method=method, headers=headers, **options)
        check_against_contract(self._client.application, response)
        return response

    def get(self, path, **query):
        return self.call("GET", path, query_string=query)

    def post(self, path, json=None, **options):
        return self.call("POST", path, json, **options)

    def patch(self, path, **fields):
        return self.call("PATCH", path, fields)

    def invite(self, phone, *, key=None, **fields):
        return self.post(INVITATIONS, {"phoneNumber": phone, **fields}, key=key or uuid4())

    def revoke(self, invitation_id, **options):
        return self.post(f"{INVITATIONS}/{invitation_id}/revoke", **options)

    def accept(self, invitation_id, **options):
        return self.post(f"/me/agent-invitations/{invitation_id}/accept", **options)

    def decline(self, invitation_id, **options):
        return self.post(f"/me/agent-invitations/{invitation_id}/decline", **options)


class Route(NamedTuple):
    endpoint: str
    method: str
    path: str

    @property
    def is_open(self):
        return self.endpoint.startswith(("api.auth.", "api.reference."))


def api_routes(app, **ids):
    """Every route but a hook's own address, with these ids in its path, or else made-up ones."""
    return [
        Route(rule.endpoint, method, path.removeprefix("/api/v1"))
        for rule in app.url_map.iter_rules()
        if rule.rule.startswith("/api/") and rule.endpoint != "api.inbound_hooks.call"
        for _, path in [rule.build({name: ids.get(name, uuid4()) for name in rule.arguments})]
        for method in rule.methods - {"HEAD", "OPTIONS"}
    ]


def problem(response):
    """The status and code of a well-formed problem document."""
    assert response.mimetype == "application/problem+json", response.text
    assert {"type", "title", "status", "code", "traceId"} <= response.json.keys()
    assert response.json["status"] == response.status_code
    return response.status_code, response.json["code"]
