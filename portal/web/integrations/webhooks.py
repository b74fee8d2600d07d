"""A webhook's settings, secret and delivery log."""

from uuid import UUID

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.companies.locks import Lock
from portal.companies.models import Permission
from portal.core.db.session import transaction
from portal.core.errors import InvalidInput, Refusal
from portal.core.i18n import gettext
from portal.integrations.catalogue import COMPANY_EVENTS, PUBLIC_EVENTS
from portal.integrations.webhooks import deliveries, endpoints, signatures
from portal.integrations.webhooks.models import Endpoint
from portal.web.integrations.wording import event_name
from portal.web.shared.company_guard import company_blueprint, current_actor
from portal.web.shared.forms import errors_by_field, query_fields
from portal.web.shared.polling import unless_unchanged
from portal.web.shared.stale_forms import ShownValues, StaleForm, one, ticks

bp = company_blueprint(
    "webhooks", "/integrations/webhooks", Permission.MANAGE_USERS, Permission.MANAGE_INTEGRATIONS
)


@bp.get("/<id:endpoint_id>")
def show(endpoint_id: UUID) -> ResponseReturnValue:
    with transaction():
        endpoint = endpoints.get_endpoint(current_actor(), endpoint_id)
        page = deliveries.delivery_log(endpoint, query_fields("cursor"))
        undelivered = deliveries.count_undelivered(endpoint)
    state = (endpoint.why_off, endpoint.failing_since, endpoint.url, endpoint.secret_generation)
    log = [(delivery.id, delivery.status, delivery.attempts) for delivery, _ in page.items]
    return render_template(
        "integrations/webhooks/show.html",
        digest=unless_unchanged(state, log, undelivered),
        endpoint=endpoint,
        secret=signatures.secret_of(endpoint),
        old_secret_ends_at=signatures.old_secret_ends_at(endpoint),
        page=page,
        undelivered=undelivered,
    )


@bp.get("/new")
@bp.get("/<id:endpoint_id>/settings")
def form(endpoint_id: UUID | None = None, refusal: Refusal | None = None) -> ResponseReturnValue:
    with transaction():
        endpoint = endpoint_id and endpoints.get_endpoint(current_actor(), endpoint_id)
    page = render_template(
        "integrations/webhooks/form.html",
        endpoint=endpoint,
        event_types=list(COMPANY_EVENTS),
        usual_types=list(PUBLIC_EVENTS),
        version=endpoint and _version(endpoint),
        refusal=refusal,
        errors=errors_by_field(refusal),
    )
    return page, refusal.status if refusal else 200


@bp.post("/new")
@bp.post("/<id:endpoint_id>/settings")
def save(endpoint_id: UUID | None = None) -> ResponseReturnValue:
    fields = {"url": request.form.get("url"), "types": request.form.getlist("types")}
    try:
        with transaction():
            if endpoint_id:
                stored = endpoints.lock_endpoint(current_actor(), endpoint_id, Lock.EXCLUSIVE)
                _version(stored).require_shown()
                endpoints.edit_endpoint(current_actor(), endpoint_id, fields)
            else:
                endpoint_id = endpoints.add_endpoint(current_actor(), fields).id
    except (InvalidInput, StaleForm) as refusal:
        return form(endpoint_id, refusal)
    return _done(endpoint_id, gettext("Webhook saved"))


@bp.post("/<id:endpoint_id>/test")
def send_test(endpoint_id: UUID) -> ResponseReturnValue:
    with transaction():
        deliveries.queue_test(current_actor(), endpoint_id)
    return _queued(endpoint_id, gettext("The test is on its way. Its result appears in the log"))


@bp.post("/<id:endpoint_id>/replay")
@bp.post("/<id:endpoint_id>/replay/<id:delivery_id>")
def replay(endpoint_id: UUID, delivery_id: UUID | None = None) -> ResponseReturnValue:
    with transaction():
        if delivery_id:
            count = deliveries.replay(current_actor(), endpoint_id, delivery_id)
        else:
            count = deliveries.replay_undelivered(current_actor(), endpoint_id)
    return _queued(endpoint_id, gettext("Queued again: %(count)d", count=count))


@bp.post("/<id:endpoint_id>/secret")
def rotate(endpoint_id: UUID) -> ResponseReturnValue:
    generation = request.form.get("generation", type=int)
    with transaction():
        is_replaced = endpoints.rotate_secret(current_actor(), endpoint_id, generation)
    if is_replaced:
        return _done(endpoint_id, gettext("Webhook secret replaced"))
    stale = gettext("That page showed an earlier secret, so the one in use has been left as it is.")
    return _done(endpoint_id, stale, "warning")


@bp.post("/<id:endpoint_id>/on")
def turn_on(endpoint_id: UUID) -> ResponseReturnValue:
    with transaction():
        deliveries.resume(current_actor(), endpoint_id)
    return _done(endpoint_id, gettext("Webhook turned on"))


@bp.post("/<id:endpoint_id>/off")
def turn_off(endpoint_id: UUID) -> ResponseReturnValue:
    with transaction():
        endpoints.turn_off(current_actor(), endpoint_id)
    return _done(endpoint_id, gettext("Webhook turned off"))


@bp.post("/<id:endpoint_id>/delete")
def delete(endpoint_id: UUID) -> ResponseReturnValue:
    try:
        with transaction():
            endpoints.delete_endpoint(current_actor(), endpoint_id)
    except endpoints.EndpointNotFound as refusal:  # deleted from another page
        flash(refusal.title, "info")
    else:
        flash(gettext("Webhook deleted"), "success")
    return redirect(url_for("integrations.index"), 303)


def _version(endpoint: Endpoint) -> ShownValues:
    ticked = {event_type: event_name(event_type) for event_type in endpoint.event_types}
    return ShownValues(
        one("url", gettext("Address"), endpoint.url), ticks("types", gettext("Events"), ticked)
    )


def _queued(endpoint_id: UUID, message: str) -> ResponseReturnValue:
    with transaction():
        is_off = endpoints.get_endpoint(current_actor(), endpoint_id).why_off
    if is_off:
        return _done(endpoint_id, gettext("It will go once the webhook is turned on."), "info")
    return _done(endpoint_id, message)


def _done(endpoint_id: UUID, message: str, tone: str = "success") -> ResponseReturnValue:
    flash(message, tone)
    return redirect(url_for(".show", endpoint_id=endpoint_id), 303)
