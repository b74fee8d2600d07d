"""The plain words for how people stand in Bitrix24. Each trouble says what to do."""

from portal.core.i18n import N_, gettext
from portal.crm.connector import Trouble
from portal.crm.states import PersonInCrm

_TROUBLES = {
    Trouble.EXPIRED: N_(
        "Bitrix24 does not know this webhook: it has expired or been deleted. "
        "Make a new one there, and paste its address."
    ),
    Trouble.ADDRESS_LOST: N_("The portal's secret key has changed. Paste the address again."),
    Trouble.NOT_PAID: N_("Bitrix24 allows webhooks only on a paid plan. Renew the subscription."),
    Trouble.NO_SCOPE: N_(
        "The webhook lacks rights. In Bitrix24, give it “Users (user)” and "
        "“Company structure (department)”."
    ),
    Trouble.NOT_ADMIN: N_(
        "The webhook's maker is not an administrator of Bitrix24. "
        "Have an administrator make one, and paste its address."
    ),
    Trouble.BUSY: N_("Bitrix24 has had too many requests. Wait a few minutes."),
    Trouble.UNREACHABLE: N_("Bitrix24 does not answer at this address. Check that it opens."),
    Trouble.TOO_LARGE: N_("This Bitrix24 has over 10,000 users, more than the portal can read."),
    Trouble.NO_EMAIL: N_("No e-mail yet, and Bitrix24 needs one. Add it on the member's page."),
    Trouble.BAD_EMAIL: N_("Bitrix24 refused the e-mail. Correct it on the member's page."),
    Trouble.EMAIL_TAKEN: N_(
        "Another user of Bitrix24 has this e-mail. "
        "Match the member with them, or change the e-mail."
    ),
    Trouble.HAS_A_USER: N_(
        "A user of Bitrix24 already has this phone or e-mail. An owner must say if it is them."
    ),
    Trouble.NO_SEATS: N_(
        "Bitrix24 has no free seats. Dismiss someone there or change the plan. "
        "The portal tries every hour."
    ),
    Trouble.NO_DEPARTMENT: N_("Bitrix24 refused the department. Choose another for this office."),
    Trouble.NO_SUCH_USER: N_("Bitrix24 no longer has this user. Check there, and undo the match."),
    Trouble.IS_THE_MAKER: N_(
        "This person made the webhook, so the portal cannot dismiss them. "
        "Have another administrator make one, and paste its address."
    ),
    Trouble.OWNER_LEFT: N_(
        "The portal no longer trusts whoever connected Bitrix24, and sends it no new people. "
        "An owner must paste the address again."
    ),
    Trouble.REFUSED: N_("Bitrix24 refused the change. Make it there by hand, or wait an hour."),
}


def trouble_in_words(trouble: Trouble) -> str:
    return gettext(_TROUBLES[trouble])


def state_of(person: PersonInCrm) -> tuple[str, str]:
    """A badge's words and tone."""
    link = person.link
    if person.dismissal_failed:
        return gettext("Not dismissed"), "error"
    if person.trouble:
        return gettext("Needs attention"), "warning"
    if link.due_at:
        return gettext("In the queue"), "info"
    if link.crm_user_id is None:
        return gettext("Not matched"), "neutral"
    return (
        (gettext("Dismissed"), "neutral") if link.is_dismissed else (gettext("At work"), "success")
    )
