"""A webhook's settings, secret and delivery log."""

from uuid import UUID

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.companies.models import Permission
from portal.core.database import transaction
from portal.core.errors import InvalidInput, Refusal
from portal.core.i18n import gettext
from portal.integrations.catalogue import PUBLIC_EVENTS
from portal.integrations.webhooks import deliveries, endpoints, signatures
from portal.web.dashboard import company_blueprint, current_actor
from portal.web.forms import errors_by_field, query_fields

bp = company_blueprint(
    "webhooks", "/integrations/webhooks", Permission.MANAGE_USERS, Permission.MANAGE_INTEGRATIONS
)


@bp.get("/<id:endpoint_id>")
def show(endpoint_id: UUID) -> ResponseReturnValue:
    with transaction():
        endpoint = endpoints.get_endpoint(current_actor(), endpoint_id)
        page = deliveries.delivery_log(endpoint, query_fields("cursor"))
        undelivered = deliveries.count_undelivered(endpoint)
    return render_template(
        "webhooks/show.html",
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
        "webhooks/form.html",
        endpoint=endpoint,
        event_types=list(PUBLIC_EVENTS),
        errors=errors_by_field(refusal),
    )
    return page, refusal.status if refusal else 200


@bp.post("/new")
@bp.post("/<id:endpoint_id>/settings")
def save(endpoint_id: UUID | None = None) -> ResponseReturnValue:
    fields = {"url": request.form.get("url"), "eventTypes": request.form.getlist("eventTypes")}
    try:
        with transaction():
            if endpoint_id:
                endpoints.edit_endpoint(current_actor(), endpoint_id, fields)
            else:
                endpoint_id = endpoints.add_endpoint(current_actor(), fields).id
    except InvalidInput as refusal:
        return form(endpoint_id, refusal)
    return _done(endpoint_id, gettext("Webhook saved"))


@bp.post("/<id:endpoint_id>/test")
def send_test(endpoint_id: UUID) -> ResponseReturnValue:
    with transaction():
        deliveries.queue_test(current_actor(), endpoint_id)
    return _done(endpoint_id, gettext("The test is on its way. Its result appears in the log"))


@bp.post("/<id:endpoint_id>/replay")
@bp.post("/<id:endpoint_id>/replay/<id:delivery_id>")
def replay(endpoint_id: UUID, delivery_id: UUID | None = None) -> ResponseReturnValue:
    with transaction():
        if delivery_id:
            count = deliveries.replay(current_actor(), endpoint_id, delivery_id)
        else:
            count = deliveries.replay_undelivered(current_actor(), endpoint_id)
    return _done(endpoint_id, gettext("Queued again: %(count)d", count=count))


@bp.post("/<id:endpoint_id>/secret")
def rotate(endpoint_id: UUID) -> ResponseReturnValue:
    generation = request.form.get("generation", type=int)
    with transaction():
        endpoints.rotate_secret(current_actor(), endpoint_id, generation)
    return _done(endpoint_id, gettext("Webhook secret replaced"))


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
    with transaction():
        endpoints.delete_endpoint(current_actor(), endpoint_id)
    flash(gettext("Webhook deleted"), "success")
    return redirect(url_for("integrations.index"), 303)


def _done(endpoint_id: UUID, message: str) -> ResponseReturnValue:
    flash(message, "success")
    return redirect(url_for(".show", endpoint_id=endpoint_id), 303)
