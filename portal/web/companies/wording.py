"""The words for a company's profile, and for what has happened to the company itself."""

from portal.companies.events import Cause
from portal.companies.models import CompanyStatus
from portal.core.events.log import Event
from portal.core.i18n import N_, gettext

_PROFILE = {
    "city": N_("City"),
    "website": N_("Website"),
    "tax_number": N_("Tax number (INN)"),
    "contact_name": N_("Contact person"),
    "contact_phone": N_("Contact phone"),
    "welcome_text": N_("A few words for invitees"),
    "next_url": N_("Where to go after accepting"),
    "logo": N_("Logo"),
}

_STATUSES = {
    CompanyStatus.ACTIVE: N_("The suspension was lifted"),
    CompanyStatus.SUSPENDED: N_("The company is suspended"),
    CompanyStatus.CLOSED: N_("The company has closed"),
}

_CHANGES: dict[str | None, str] = {
    None: N_("Company settings changed"),
    Cause.PROFILE_EDITED: N_("Profile changed"),
    Cause.VERIFICATION_ASKED: N_("Verification requested"),
    Cause.VERIFICATION_REFUSED: N_("Verification refused"),
    Cause.VERIFIED: N_("Company verified"),
    Cause.UNVERIFIED: N_("Verification withdrawn"),
    Cause.NAME_ASKED: N_("New name requested"),
    Cause.NAME_WITHDRAWN: N_("New name withdrawn"),
    Cause.NAME_APPROVED: N_("New name approved"),
    Cause.NAME_REFUSED: N_("New name refused"),
    Cause.QUOTA_SET: N_("Daily limit of invitations changed"),
    Cause.SMS_RESUMED: N_("SMS resumed"),
    Cause.STAFF_ADDED: N_("Existing staff added"),
    Cause.DOCUMENT_PUBLISHED: N_("Document published"),
    Cause.DOCUMENT_RETIRED: N_("Document retired"),
    Cause.QUESTIONS_SET: N_("Questions changed"),
    Cause.RETENTION_SET: N_("Changed how many days candidates are kept"),
    Cause.ERASED: N_("A person's data was erased"),
    Cause.EXPORTED: N_("All data downloaded"),
}


def profile_label(field: str) -> str:
    return gettext(_PROFILE[field])


def company_change(event: Event) -> str:
    is_status = event.cause == Cause.STATUS_SET
    return gettext(_STATUSES[event.payload["status"]] if is_status else _CHANGES[event.cause])
