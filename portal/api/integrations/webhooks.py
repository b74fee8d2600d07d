"""A company's webhooks."""

from typing import Self
from uuid import UUID

from flask import Blueprint
from flask.typing import ResponseReturnValue

from portal.api.credentials import caller_in_company
from portal.api.documents import PageOf
from portal.api.inputs import json_body
from portal.api.openapi.described import described
from portal.api.opened_to import opened_to
from portal.companies.access_checks import authorize_integrations
from portal.core.db.session import transaction
from portal.core.documents import Document
from portal.integrations.webhooks import endpoints
from portal.integrations.webhooks.models import Endpoint
from portal.integrations.webhooks.signatures import secret_of

bp = Blueprint("webhooks", __name__, url_prefix="/companies/my/webhooks")


class WebhookDocument(Document):
    webhook_id: UUID
    url: str
    types: list[str]
    enabled: bool

    @classmethod
    def of(cls, endpoint: Endpoint, **given: object) -> Self:
        own = {"types": endpoint.event_types, "enabled": not endpoint.why_off}
        return cls.taken_from(endpoint, webhook_id=endpoint.id, **own, **given)


class NewWebhookDocument(WebhookDocument):
    secret: str


@bp.get("")
@opened_to(member_key=True)
@described("List webhooks", gives=PageOf[WebhookDocument])
def index() -> ResponseReturnValue:
    """All on one page. Needs `identity.integrations.manage`."""
    with transaction():
        found = endpoints.endpoints_of(authorize_integrations(caller_in_company()))
    items = map(WebhookDocument.of, found)
    return PageOf[WebhookDocument](items=items, next_cursor=None).as_json()


@bp.post("")
@described("Add a webhook", status=201, body=endpoints.EndpointRequest, gives=NewWebhookDocument)
def create() -> ResponseReturnValue:
    """It gets the events from now on, while you have `identity.integrations.manage`.

    The same address and types again give the same webhook.
    """
    with transaction():
        endpoint = endpoints.add_endpoint(caller_in_company(), json_body())
    return NewWebhookDocument.of(endpoint, secret=secret_of(endpoint)).as_json(), 201


@bp.delete("/<id:webhook_id>")
@described("Delete a webhook", status=204, refusals=[endpoints.EndpointNotFound])
def delete(webhook_id: UUID) -> ResponseReturnValue:
    """What has not been delivered is dropped. Needs `identity.integrations.manage`."""
    with transaction():
        endpoints.delete_endpoint(caller_in_company(), webhook_id)
    return "", 204
