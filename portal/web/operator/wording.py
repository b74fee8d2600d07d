"""The console's words for the model's codes."""

from portal.accounts.operator_log import Deed
from portal.companies.models import CompanyType
from portal.core.i18n import N_, gettext
from portal.notifications.complaints import Grounds
from portal.notifications.messages import Message
from portal.notifications.outcomes import Reason
from portal.web.wording import sms_reason

_DEEDS = {
    Deed.OPERATOR_ADDED: N_("Operator added"),
    Deed.OPERATOR_REMOVED: N_("Operator removed"),
    Deed.PASSKEYS_RESET: N_("Passkeys removed"),
    Deed.KEY_CREATED: N_("API key created"),
    Deed.KEY_REVOKED: N_("API key revoked"),
    Deed.TEST_SMS_SENT: N_("Test SMS tried"),
    Deed.COMPANY_CREATED: N_("Company created"),
    Deed.OWNER_ADDED: N_("Owner added"),
    Deed.VERIFIED: N_("Company verified"),
    Deed.UNVERIFIED: N_("Verification withdrawn"),
    Deed.REQUEST_REFUSED: N_("Verification refused"),
    Deed.NAME_APPROVED: N_("New name approved"),
    Deed.NAME_REFUSED: N_("New name refused"),
    Deed.QUOTA_SET: N_("Daily limit of invitations changed"),
    Deed.SUSPENDED: N_("The company is suspended"),
    Deed.ACTIVATED: N_("The suspension was lifted"),
    Deed.CLOSED: N_("The company has closed"),
    Deed.REPORTS_REVIEWED: N_("Reports reviewed"),
    Deed.ROLE_CREATED: N_("Role created"),
    Deed.ROLE_ARCHIVED: N_("Role archived"),
    Deed.USER_CREATED: N_("Account created"),
    Deed.PERSON_LOOKED_UP: N_("Person looked up"),
    Deed.LINK_ISSUED: N_("Sign-in link issued"),
    Deed.TOKEN_ISSUED: N_("API token issued"),
    Deed.PHONE_SET: N_("Number changed"),
    Deed.ERASED: N_("Data erased"),
}

_TYPES = {
    CompanyType.AGENCY: N_("Agency"),
    CompanyType.BROKER: N_("Broker"),
    CompanyType.PARTNER: N_("Partner"),
    CompanyType.DEVELOPER: N_("Developer (cannot invite)"),
    CompanyType.PIN: N_("PIN (cannot invite)"),
}

_CODE_FAILURES: dict[Reason | None, str] = {
    Reason.BAD_NUMBER: N_("The mobile network does not know this number."),
    Reason.UNREACHABLE: N_("The phone was switched off or out of coverage."),
    Reason.BLOCKED: N_("The number blocks SMS from the portal's sender."),
    Reason.REJECTED: N_("The provider or the mobile network refused it."),
}

_GROUNDS = {
    Grounds.UNWANTED: N_("I did not ask for it, and do not know this company"),
    Grounds.FRAUD: N_("It looks like a fraud"),
    Grounds.OTHER: N_("Something else"),
}


def why_no_code(message: Message) -> str | None:
    """A manager's words for these advise passing the link on, and a code has none."""
    own = _CODE_FAILURES.get(message.reason)
    return gettext(own) if own else sms_reason(message)


def deed_name(deed: Deed) -> str:
    return gettext(_DEEDS[deed])


def company_types() -> dict[CompanyType, str]:
    return {type_: gettext(name) for type_, name in _TYPES.items()}


def report_grounds() -> dict[Grounds, str]:
    return {grounds: gettext(words) for grounds, words in _GROUNDS.items()}
