"""Where a provider reports on a message. The signature in the address is its only credential."""

from contextlib import closing
from uuid import UUID

from flask import Blueprint, abort, request
from flask.typing import ResponseReturnValue

from portal.core.db.session import transaction
from portal.settings import current_settings
from portal.sms.providers.registry import open_route, sms_routes
from portal.sms.sender.delivery_reports import REPORTS_PATH, is_signed, record_report

bp = Blueprint("sms_reports", __name__, url_prefix=REPORTS_PATH)


@bp.get("/<id:message_id>/<signature>")  # Kannel knows no other method
def receive(message_id: UUID, signature: str) -> ResponseReturnValue:
    if not is_signed(message_id, signature):
        abort(404)
    for route in sms_routes(current_settings()):  # only one that calls back can read it
        with closing(open_route(current_settings(), route)) as provider:
            report = provider.read_callback(request.args)
        if report:
            with transaction():
                record_report(message_id, report)
            break
    return "", 200
