"""API keys and webhooks, made with the portal's own actions, and a company's receiver."""

from contextlib import contextmanager
from uuid import uuid4

from standardwebhooks import Webhook

from portal.companies.access import Actor
from portal.companies.api_keys import Scope, create_company_key, create_key
from portal.integrations.catalogue import PUBLIC_EVENTS
from portal.integrations.webhooks.endpoints import add_endpoint
from portal.integrations.webhooks.signatures import secret_of
from tests.support.api import COMPANY, ApiClient
from tests.support.fake_provider import Reply, fake_provider

FEED = f"{COMPANY}/events"
INVITATION_CHANGED, MEMBERSHIP_CHANGED, ACCESS_CHANGED = PUBLIC_EVENTS
MEMBER_CHANGED = "pin.identity.member-changed.v1"
USER_CHANGED, COMPANY_CHANGED = "pin.identity.user-changed.v1", "pin.identity.company-changed.v1"


def api_key(world, company, by=None, name="CRM"):
    """Has `secret` and `key`, the stored row."""
    with world.transaction():
        actor = Actor((by or company.owner).id, company.id)
        return create_key(actor, {"name": name, "formId": uuid4()})


def key_api(world, company, by=None):
    return ApiClient(world.app, api_key(world, company, by).secret)


def company_key(world, company, by=None, scopes=tuple(Scope), name="CRM", **fields):
    with world.transaction():
        actor = Actor((by or company.owner).id, company.id)
        return create_company_key(actor, {"name": name, "scopes": list(scopes), **fields})


def company_key_api(world, company, by=None, **fields):
    return ApiClient(world.app, company_key(world, company, by, **fields).secret)


def app_of(world, company, name="CRM", origin="https://crm.example.test"):
    """Its client id. It has no logout address, so the worker never calls it."""
    fields = {"name": name, "redirectUris": [f"{origin}/callback"]}
    return world.owner_api(company).post(f"{COMPANY}/apps", fields).json["clientId"]


def webhook(world, company, url, by=None, event_types=tuple(PUBLIC_EVENTS)):
    with world.transaction():
        actor = Actor((by or company.owner).id, company.id)
        return add_endpoint(actor, {"url": url, "types": list(event_types)})


def delivery_rows(world):
    return world.rows("SELECT * FROM integrations.webhook_deliveries ORDER BY event_row_id")


def verified(request, secret):
    return Webhook(secret).verify(request.body, dict(request.headers))


class Receiver:
    """A webhook, and the server behind it. `taken` has what it verified and answered with 204."""

    def __init__(self, world, company, server, **options):
        self._world, self._owner = world, Actor(company.owner.id, company.id)
        self.server, self.taken = server, []
        self.endpoint = webhook(world, company, f"{server.url}/hooks?token=t0ken", **options)
        self.page_url = f"{company.url}/integrations/webhooks/{self.endpoint.id}"
        with world.app.app_context():
            self.secret = secret_of(self.endpoint)
        self.recover()

    def take(self, request):
        self.taken.append(verified(request, self.secret) | {"id": request.headers["webhook-id"]})
        return Reply(status=204)

    def fail(self, status=500):
        self.server.always(Reply(status=status))

    def recover(self):
        self.server.always(self.take)

    def do(self, action, *arguments):
        """One of the webhook's actions, as the company's owner."""
        with self._world.transaction():
            return action(self._owner, self.endpoint.id, *arguments)

    @property
    def subjects(self):
        return [message["data"].get("id") for message in self.taken]

    @property
    def why_off(self):
        sql = "SELECT why_off FROM integrations.webhook_endpoints WHERE id = :id"
        return self._world.rows(sql, id=self.endpoint.id)[0].why_off


@contextmanager
def receiving(world, company, **options):
    world.configure(webhooks_allow_private=True)
    with fake_provider() as server:
        yield Receiver(world, company, server, **options)
