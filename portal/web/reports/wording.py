"""The plain words for the codes of chasing, joining and reporting."""

from portal.accounts.sessions import Proof
from portal.companies.events import Cause
from portal.companies.members.history import Source
from portal.companies.models import PausedFor
from portal.core.i18n import N_, gettext
from portal.joining.links import ClosedReason
from portal.joining.models import RequestStatus
from portal.paperwork.questions import QuestionType
from portal.reports.activity import ActivityKind
from portal.reports.hiring import By
from portal.sms.progress import Progress

_WORDS: dict[str, dict[str, str]] = {
    "source": {
        Source.FORM: N_("The invite form"),
        Source.LIST: N_("A list"),
        Source.JOIN_LINK: N_("A join link"),
        Source.API: N_("The API"),
        Source.INBOUND_HOOK: N_("An inbound hook"),
        Source.UNKNOWN: N_("Not recorded"),
    },
    "progress": {
        Progress.NONE: N_("No sign of delivery"),
        Progress.DELIVERED: N_("Delivered, and no code asked for"),
        Progress.ASKED_FOR_CODE: N_("Asked for a code"),
        Progress.SIGNED_IN: N_("Signed in, not answered"),
    },
    "request": {
        RequestStatus.WAITING: N_("Asked to join"),
        RequestStatus.APPROVED: N_("Request approved"),
        RequestStatus.REJECTED: N_("Request rejected"),
        RequestStatus.WITHDRAWN: N_("Request withdrawn"),
    },
    "closed": {
        ClosedReason.DELETED: N_("The link has been turned off"),
        ClosedReason.EXPIRED: N_("The link has expired"),
        ClosedReason.COMPANY: N_("The company is not taking requests"),
        ClosedReason.ROLE: N_("The link's role is no longer offered"),
        ClosedReason.FULL: N_("The link has taken all the requests that it can"),
    },
    "ending": {
        Cause.LEFT: N_("Left the team"),
        Cause.ERASED: N_("Left the team"),
        Cause.REMOVED: N_("Removed from the team"),
        Cause.MERGED: N_("Merged into their other account"),
        Cause.CLOSED: N_("The company has closed"),
    },
    "pause": {
        PausedFor.A_MANAGERS_WORD: N_("Paused"),
        PausedFor.LOST_PHONE: N_("Paused: the phone is lost"),
        PausedFor.RELEASED_PHONE: N_("Paused: the number has a new holder"),
    },
    "field": {
        "name": N_("Name"),
        "office_id": N_("Office"),
        "target_role_id": N_("Role"),
        "external_id": N_("Id in your system"),
        "email": N_("E-mail"),
        "joined_at": N_("Start date"),
    },
    "kind": {
        ActivityKind.INVITATIONS: N_("Invitations"),
        ActivityKind.TEAM: N_("Team"),
        ActivityKind.JOINING: N_("Join links and requests"),
        ActivityKind.ROLES: N_("Roles"),
        ActivityKind.INTEGRATIONS: N_("Integrations"),
        ActivityKind.COMPANY: N_("Company"),
    },
    "answer": {
        QuestionType.TEXT: N_("Text"),
        QuestionType.EMAIL: N_("E-mail"),
        QuestionType.TAX_NUMBER: N_("Tax number (INN)"),
        QuestionType.DATE: N_("Date"),
        QuestionType.CHOICE: N_("One of several"),
    },
    "proof": {
        Proof.SMS: N_("A code by SMS"),
        Proof.TELEGRAM: N_("A code in Telegram"),
        Proof.CALL: N_("A call from the phone"),
        Proof.PASSKEY: N_("A passkey"),
        Proof.PLATFORM: N_("The platform's sign-in"),
        Proof.OPERATOR: N_("A link or token from the portal's operator. The phone was not proven"),
    },
    "by": {By.OFFICE: N_("Office"), By.RECRUITER: N_("Recruiter"), By.SOURCE: N_("Source")},
    "figure": {
        "invited": N_("Invitations sent"),
        "accepted": N_("Invitations accepted"),
        "time_to_accept": N_("Time to accept"),
        "joined": N_("People joined"),
        "left": N_("People left"),
        "headcount": N_("Headcount"),
    },
}


def word(code: str, topic: str) -> str:
    return gettext(_WORDS[topic][code])


def words(topic: str) -> list[tuple[str, str]]:
    return [(code, word(code, topic)) for code in _WORDS[topic]]
