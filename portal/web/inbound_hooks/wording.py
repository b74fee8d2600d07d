"""The plain words for what became of a call."""

from portal.core.i18n import N_, gettext
from portal.inbound_hooks.fields import value_of
from portal.inbound_hooks.models import Hook, HookCall, Outcome, WhyWaiting

_OUTCOMES = {
    Outcome.INVITED: N_("Invited"),
    Outcome.REPEAT: N_("A repeat"),
    Outcome.DUPLICATE: N_("Already invited"),
    Outcome.MEMBER: N_("Already in the team"),
    Outcome.WAITING: N_("Left to a manager"),
    Outcome.PASSED_OVER: N_("Not invited"),
    Outcome.NO_PHONE: N_("No number"),
    Outcome.GARBLED: N_("Not read"),
    Outcome.TEST: N_("Test"),
}
_WHY_WAITING = {
    WhyWaiting.FOREIGN: N_("A foreign number"),
    WhyWaiting.WARNED: N_("The company has a warning about this number"),
    WhyWaiting.REVOKED: N_("The last invitation to this number was revoked"),
    WhyWaiting.PASSED_OVER: N_("A manager has passed this number over before"),
    WhyWaiting.BAD_PHONE: N_("The number cannot be read"),
    WhyWaiting.LIMIT: N_("The day's limit was reached"),
    WhyWaiting.TERMS: N_("The hook's role or office can no longer be given. Change its settings"),
    WhyWaiting.READ_LATE: N_("It came before the phone's field was chosen"),
}


def outcome_of(call: HookCall) -> str:
    return gettext(_OUTCOMES[call.outcome])


def why_not_invited(call: HookCall, hook: Hook) -> str:
    if call.why_waiting is WhyWaiting.BAD_PHONE:
        return f"{gettext(_WHY_WAITING[call.why_waiting])}: {written_phone(call, hook)}"
    if call.why_waiting:
        return gettext(_WHY_WAITING[call.why_waiting])
    if call.outcome is Outcome.GARBLED:
        return gettext("Send one person as a form or JSON, in UTF-8, with up to 200 fields")
    if call.outcome is Outcome.NO_PHONE:
        return gettext("No field is known to be the phone. Choose it on this page")
    return ""


def written_phone(call: HookCall, hook: Hook) -> str:
    return call.phone_number or value_of("phone", call.fields, hook.field_names)
