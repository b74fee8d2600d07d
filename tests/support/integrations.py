"""API keys and webhooks, made with the portal's own actions."""

from uuid import uuid4

from portal.companies.access import Actor
from portal.companies.api_keys import create_key
from portal.integrations.catalogue import PUBLIC_EVENTS
from portal.integrations.webhooks.endpoints import add_endpoint


def api_key(world, company, by=None, name="CRM"):
    """Has `secret` and `key`, the stored row."""
    with world.transaction():
        actor = Actor((by or company.owner).id, company.id)
        return create_key(actor, {"name": name, "formId": uuid4()})


def webhook(world, company, url, by=None, event_types=tuple(PUBLIC_EVENTS)):
    with world.transaction():
        actor = Actor((by or company.owner).id, company.id)
        return add_endpoint(actor, {"url": url, "eventTypes": list(event_types)})
