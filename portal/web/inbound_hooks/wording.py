"""The plain words for what became of a call."""

from portal.core.errors import InvalidInput
from portal.core.i18n import N_, gettext
from portal.inbound_hooks.fields import name_of, read_lead
from portal.inbound_hooks.models import Hook, HookCall, Outcome, WhyWaiting

_OUTCOMES = {
    Outcome.INVITED: N_("Invited"),
    Outcome.REPEAT: N_("A repeat"),
    Outcome.DUPLICATE: N_("Already invited"),
    Outcome.MEMBER: N_("Already in the team"),
    Outcome.WAITING: N_("Left to a manager"),
    Outcome.PASSED_OVER: N_("Not invited"),
    Outcome.NO_PHONE: N_("No number"),
    Outcome.TEST: N_("Test"),
}
_WHY_WAITING = {
    WhyWaiting.FOREIGN: N_("A foreign number"),
    WhyWaiting.WARNED: N_("The company has a warning about this number"),
    WhyWaiting.REVOKED: N_("The last invitation to this number was revoked"),
    WhyWaiting.LIMIT: N_("The day's limit was reached"),
    WhyWaiting.TERMS: N_("The hook's role or office can no longer be given. Change its settings"),
    WhyWaiting.READ_LATE: N_("It came before the phone's field was chosen"),
}


def outcome_of(call: HookCall) -> str:
    return gettext(_OUTCOMES[call.outcome])


def why_not_invited(call: HookCall, hook: Hook) -> str:
    if call.why_waiting:
        return gettext(_WHY_WAITING[call.why_waiting])
    if call.outcome is not Outcome.NO_PHONE:
        return ""
    if name_of("phone", call.fields, hook.field_names) is None:
        return gettext("No field is known to be the phone. Choose it on this page")
    try:
        read_lead(call.fields, hook.field_names)
    except InvalidInput as invalid:
        return invalid.faults[0].message
    return ""
