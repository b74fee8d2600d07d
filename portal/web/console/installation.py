"""What the installation still lacks, a test SMS, and who the operators are."""

from flask import flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from portal import __version__
from portal.accounts.operators import all_operators, live_operator_keys
from portal.companies.directory import list_companies
from portal.console.attention import readiness
from portal.console.sms import send_test_sms
from portal.core.db.session import transaction
from portal.core.errors import InvalidInput, RateLimited, Refusal
from portal.core.i18n import gettext
from portal.settings import current_settings
from portal.sms.providers.file import sms_file
from portal.sms.sender.trial_message import TrialFailed
from portal.web.console.guard import current_operator, operator_blueprint
from portal.web.shared.forms import errors_by_field, form_fields

bp = operator_blueprint("installation", "/installation")


@bp.get("")
def show(refusal: Refusal | None = None) -> ResponseReturnValue:
    with transaction():
        ready, backup_at = readiness()
        operators, keys = all_operators(), live_operator_keys()
        has_companies = bool(list_companies(current_operator(), {"limit": 1}).items)
    page = render_template(
        "console/installation.html",
        version=__version__,
        ready=ready,
        backup_at=backup_at,
        sms_file=sms_file(current_settings().data_dir),
        operators=operators,
        keys=keys,
        has_companies=has_companies,
        refusal=refusal,
        errors=errors_by_field(refusal),
    )
    return page, refusal.status if refusal else 200


@bp.post("/test-sms")
def test_sms() -> ResponseReturnValue:
    try:
        send_test_sms(current_operator(), form_fields("phoneNumber"))
    except (InvalidInput, RateLimited) as refusal:
        return show(refusal)
    except TrialFailed as failure:  # by a redirect, since a second tap must not send another
        flash(gettext("Test SMS: %(result)s", result=failure.title), "error")
    else:
        is_real = current_settings().sms_provider != "file"
        taken = gettext("The provider took the test SMS. Check that it arrives.")
        flash(taken if is_real else gettext("The test SMS was only written to the file."), "info")
    return redirect(url_for(".show"), 303)
