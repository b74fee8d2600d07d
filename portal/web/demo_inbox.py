"""The demo's stand-in for everyone's phone."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from portal.notifications.providers.file import FileProvider
from portal.settings import current_settings

bp = Blueprint("demo", __name__, url_prefix="/demo")

_SHOWN = 50


@bp.get("/inbox")
def inbox() -> ResponseReturnValue:
    messages = FileProvider(current_settings().data_dir).sent()
    return render_template("demo/inbox.html", messages=messages[::-1][:_SHOWN])
