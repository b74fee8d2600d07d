"""Setting up, changing and stopping a company's webhooks."""

from collections.abc import Collection, Sequence
from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator, Field
from sqlalchemy import select

from portal.companies.access import Access, Actor
from portal.companies.access_checks import authorize_integrations
from portal.companies.events import Cause, IntegrationChanged
from portal.companies.locks import Lock
from portal.core import clock
from portal.core.db.session import db, is_one_of
from portal.core.documents import Request
from portal.core.errors import InvalidInput, Refusal
from portal.core.events.log import Change, record
from portal.core.events.readers import last_position, number_new_events
from portal.core.i18n import N_, gettext
from portal.integrations.catalogue import COMPANY_EVENTS
from portal.integrations.webhooks.destinations import read_destination
from portal.integrations.webhooks.models import Endpoint, WhyOff

MAX_ENDPOINTS = 5
MAX_URL_LENGTH = 2000


class EndpointNotFound(Refusal):
    code = "IDENTITY_WEBHOOK_NOT_FOUND"
    status = 404
    message = N_("Webhook not found")


def _known_types(chosen: list[str]) -> list[str]:
    if not chosen or not COMPANY_EVENTS.keys() >= set(chosen):
        raise ValueError(gettext("Choose at least one kind of event from the list"))
    return [event_type for event_type in COMPANY_EVENTS if event_type in chosen]


class EndpointRequest(Request):
    url: Annotated[str, Field(max_length=MAX_URL_LENGTH), AfterValidator(read_destination)]
    types: Annotated[list[str], AfterValidator(_known_types)]


def add_endpoint(actor: Actor, fields: object) -> Endpoint:
    """Adds a webhook. The same one again returns the first, so a double tap does no harm."""
    others = endpoints_of(authorize_integrations(actor, Lock.EXCLUSIVE))
    request = EndpointRequest.read(fields)
    for other in others:
        if (other.url, other.event_types) == (request.url, request.types):
            return other
    _require_no_twin(request, others)
    if len(others) >= MAX_ENDPOINTS:
        too_many = N_("A company can have %(limit)d webhooks. Delete one first")
        raise InvalidInput.at("url", gettext(too_many, limit=MAX_ENDPOINTS))
    number_new_events()
    endpoint = Endpoint(
        company_id=actor.company_id,
        owner_id=actor.user_id,
        url=request.url,
        event_types=request.types,
        after_position=last_position(),
        free_at=clock.now(),
        created_at=clock.now(),
    )
    db.session.add(endpoint)
    db.session.flush()
    _record(endpoint, actor.user_id, Cause.WEBHOOK_ADDED)
    return endpoint


def edit_endpoint(actor: Actor, endpoint_id: UUID, fields: object) -> None:
    endpoint = lock_endpoint(actor, endpoint_id, Lock.EXCLUSIVE)
    request = EndpointRequest.read(fields)
    if (endpoint.url, endpoint.event_types) == (request.url, request.types):
        return
    others = endpoints_of(authorize_integrations(actor))
    _require_no_twin(request, [other for other in others if other is not endpoint])
    if endpoint.url != request.url:  # whoever chose where the data goes answers for it
        endpoint.owner_id, endpoint.failing_since = actor.user_id, None
        endpoint.end_long_rest(clock.now())
    endpoint.url, endpoint.event_types = request.url, request.types
    _record(endpoint, actor.user_id, Cause.WEBHOOK_EDITED)


def rotate_secret(actor: Actor, endpoint_id: UUID, generation: int | None) -> bool:
    """Replaces the secret if `generation` is still in use, so an old page ends no working one."""
    endpoint = lock_endpoint(actor, endpoint_id)
    if generation != endpoint.secret_generation:
        return False
    endpoint.secret_generation, endpoint.rotated_at = generation + 1, clock.now()
    _record(endpoint, actor.user_id, Cause.WEBHOOK_ROTATED)
    return True


def turn_on(actor: Actor, endpoint_id: UUID) -> bool:
    """Turns the endpoint on, and says whether it was off."""
    endpoint = lock_endpoint(actor, endpoint_id)
    if not endpoint.why_off:
        return False
    endpoint.why_off = endpoint.failing_since = None
    endpoint.owner_id = actor.user_id
    _record(endpoint, actor.user_id, Cause.WEBHOOK_ON)
    return True


def turn_off(actor: Actor, endpoint_id: UUID) -> None:
    stop(lock_endpoint(actor, endpoint_id), WhyOff.BY_HAND, actor.user_id)


def delete_endpoint(actor: Actor, endpoint_id: UUID) -> None:
    endpoint = lock_endpoint(actor, endpoint_id)
    _record(endpoint, actor.user_id, Cause.WEBHOOK_DELETED)
    db.session.delete(endpoint)


def stop_endpoints_of_each(
    company_id: UUID, owners: Collection[UUID], actor_id: UUID | None
) -> None:
    """Turns off the webhooks of people who have lost access. The company is locked."""
    for endpoint in _lock_those_of(company_id, owners):
        stop(endpoint, WhyOff.OWNER_LOST_ACCESS, actor_id)


def pause_endpoints_of(company_id: UUID, owner_id: UUID, actor_id: UUID | None) -> None:
    """Turns off a paused member's working webhooks. Their events wait."""
    for endpoint in _lock_those_of(company_id, [owner_id]):
        if not endpoint.why_off:
            stop(endpoint, WhyOff.OWNER_PAUSED, actor_id)


def resume_endpoints_of(company_id: UUID, owner_id: UUID, actor_id: UUID | None) -> None:
    for endpoint in _lock_those_of(company_id, [owner_id]):
        if endpoint.why_off is WhyOff.OWNER_PAUSED:
            endpoint.why_off = endpoint.failing_since = None
            _record(endpoint, actor_id, Cause.WEBHOOK_ON)


def _lock_those_of(company_id: UUID, owners: Collection[UUID]) -> Sequence[Endpoint]:
    theirs = select(Endpoint).where(
        Endpoint.company_id == company_id, is_one_of(Endpoint.owner_id, owners)
    )
    return db.session.scalars(theirs.with_for_update(key_share=True)).all()


def stop(endpoint: Endpoint, why: WhyOff, actor_id: UUID | None) -> None:
    if not endpoint.why_off:
        _record(endpoint, actor_id, Cause.WEBHOOK_OFF)
    if endpoint.why_off is not WhyOff.OWNER_LOST_ACCESS:  # the warning that must not be lost
        endpoint.why_off = why


def endpoints_of(access: Access) -> list[Endpoint]:
    query = select(Endpoint).where(Endpoint.company_id == access.company.id)
    return list(db.session.scalars(query.order_by(Endpoint.created_at)))


def get_endpoint(actor: Actor, endpoint_id: UUID) -> Endpoint:
    authorize_integrations(actor)
    return _own(actor, db.session.get(Endpoint, endpoint_id))


def lock_endpoint(actor: Actor, endpoint_id: UUID, company_lock: Lock = Lock.SHARED) -> Endpoint:
    authorize_integrations(actor, company_lock)
    return _own(actor, db.session.get(Endpoint, endpoint_id, with_for_update={"key_share": True}))


def _require_no_twin(request: EndpointRequest, others: list[Endpoint]) -> None:
    """Refuses a second webhook that would send the same event to the same address."""
    for other in others:
        if other.url == request.url and {*other.event_types} & {*request.types}:
            twice = gettext("Another webhook already sends some of these events to this address")
            raise InvalidInput.at("url", twice)


def _own(actor: Actor, endpoint: Endpoint | None) -> Endpoint:
    if endpoint is None or endpoint.company_id != actor.company_id:
        raise EndpointNotFound
    return endpoint


def _record(endpoint: Endpoint, actor_id: UUID | None, cause: Cause) -> None:
    payload = IntegrationChanged(company_id=endpoint.company_id, name=endpoint.host)
    record(Change(endpoint.id, payload, actor_id, cause))
