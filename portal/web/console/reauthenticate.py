"""An operator signs in again, before an action that hands over or destroys an account."""

from flask import redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.accounts.codes import CodeInvalid
from portal.core.errors import RateLimited, Refusal
from portal.core.phones import is_a_number
from portal.settings import current_settings
from portal.web.console.guard import current_operator, operator_blueprint
from portal.web.shared.forms import way_back
from portal.web.shared.polling import unless_unchanged
from portal.web.shared.visitor import current_user
from portal.web.signin import code_step

bp = operator_blueprint("proof", "/proof")


@bp.get("")
def form(refusal: Refusal | None = None) -> ResponseReturnValue:
    if current_operator().is_freshly_proven:
        return _onward()
    if current_settings().oidc_only or not is_a_number(current_user().phone_number):
        return redirect(url_for("passkeys.proof", next=way_back("") or None), 303)
    state = code_step.code_state(code_step.challenge_to_sign_in(current_user().phone_number))
    page = render_template(
        "console/proof.html",
        state=state,
        digest=unless_unchanged(state),
        refusal=refusal,
        errors={"code": refusal.title} if isinstance(refusal, CodeInvalid) else {},
    )
    return page, refusal.status if refusal else 200


@bp.post("")
def prove() -> ResponseReturnValue:
    if not is_a_number(phone := current_user().phone_number):
        return form()
    try:
        if "code" not in request.form:
            code_step.ask_for_code(phone)
            return redirect(request.full_path, 303)
        code_step.enter_code(phone)
    except (CodeInvalid, RateLimited) as refusal:
        return form(refusal)
    return _onward()


def _onward() -> ResponseReturnValue:
    return redirect(way_back(url_for("operator_attention.index")), 303)
