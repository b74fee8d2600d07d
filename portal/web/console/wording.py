"""The console's words for the model's codes."""

from portal.accounts.operator_log import OperatorAction
from portal.companies.models import CompanyType
from portal.core.i18n import N_, gettext
from portal.sms.complaints import Grounds
from portal.sms.models import Message
from portal.sms.outcomes import Reason
from portal.web.shared.wording import sms_reason

_ACTIONS = {
    OperatorAction.OPERATOR_ADDED: N_("Operator added"),
    OperatorAction.OPERATOR_REMOVED: N_("Operator removed"),
    OperatorAction.PASSKEYS_RESET: N_("Passkeys removed"),
    OperatorAction.KEY_CREATED: N_("API key created"),
    OperatorAction.KEY_REVOKED: N_("API key revoked"),
    OperatorAction.TEST_SMS_SENT: N_("Test SMS tried"),
    OperatorAction.COMPANY_CREATED: N_("Company created"),
    OperatorAction.OWNER_ADDED: N_("Owner added"),
    OperatorAction.VERIFIED: N_("Company verified"),
    OperatorAction.UNVERIFIED: N_("Verification withdrawn"),
    OperatorAction.REQUEST_REFUSED: N_("Verification refused"),
    OperatorAction.NAME_APPROVED: N_("New name approved"),
    OperatorAction.NAME_REFUSED: N_("New name refused"),
    OperatorAction.QUOTA_SET: N_("Daily limit of invitations changed"),
    OperatorAction.SUSPENDED: N_("The company is suspended"),
    OperatorAction.ACTIVATED: N_("The suspension was lifted"),
    OperatorAction.CLOSED: N_("The company has closed"),
    OperatorAction.REPORTS_REVIEWED: N_("Reports reviewed"),
    OperatorAction.ROLE_CREATED: N_("Role created"),
    OperatorAction.ROLE_ARCHIVED: N_("Role archived"),
    OperatorAction.USER_CREATED: N_("Account created"),
    OperatorAction.PERSON_LOOKED_UP: N_("Person looked up"),
    OperatorAction.LINK_ISSUED: N_("Sign-in link issued"),
    OperatorAction.TOKEN_ISSUED: N_("API token issued"),
    OperatorAction.PHONE_SET: N_("Number changed"),
    OperatorAction.MERGED: N_("Accounts merged"),
    OperatorAction.RECOVERY_REFUSED: N_("New number refused"),
    OperatorAction.DOCUMENT_PUBLISHED: N_("Published a document"),
    OperatorAction.DOCUMENT_RETIRED: N_("Retired a document"),
    OperatorAction.IMPORTED: N_("Imported the platform's records"),
    OperatorAction.ERASED: N_("Data erased"),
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


def action_name(action: OperatorAction) -> str:
    return gettext(_ACTIONS[action])


def company_types() -> dict[CompanyType, str]:
    return {type_: gettext(name) for type_, name in _TYPES.items()}


def report_grounds() -> dict[Grounds, str]:
    return {grounds: gettext(words) for grounds, words in _GROUNDS.items()}
