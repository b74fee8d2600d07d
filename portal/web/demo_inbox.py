"""The demo's stand-in for everyone's phone."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from portal.settings import current_settings
from portal.sms.providers.file import written_sms

bp = Blueprint("demo", __name__, url_prefix="/demo")

OWNER_PHONE, OPERATOR_PHONE, INVITEE_PHONE = "+79000000001", "+79000000002", "+79000000115"
BRANCH_MANAGER_PHONE = "+79000000101"

_SHOWN = 50


@bp.get("/inbox")
def inbox() -> ResponseReturnValue:
    messages = written_sms(current_settings().data_dir)
    return render_template("demo/inbox.html", messages=messages[::-1][:_SHOWN])
