"""The plain words for the codes of chasing, joining and reporting."""

from portal.companies.events import Cause
from portal.companies.spells import Source
from portal.core.i18n import N_, gettext
from portal.joining.links import Shut
from portal.joining.models import RequestStatus
from portal.notifications.progress import Progress
from portal.workflows.activity import Kind
from portal.workflows.report import By

_WORDS: dict[str, dict[str, str]] = {
    "source": {
        Source.FORM: N_("The invite form"),
        Source.LIST: N_("A list"),
        Source.JOIN_LINK: N_("A join link"),
        Source.API: N_("The API"),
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
    "shut": {
        Shut.DELETED: N_("The link has been turned off"),
        Shut.EXPIRED: N_("The link has expired"),
        Shut.COMPANY: N_("The company is not taking requests"),
        Shut.ROLE: N_("The link's role is no longer offered"),
        Shut.FULL: N_("The link has taken all the requests that it can"),
    },
    "ending": {
        Cause.LEFT: N_("Left the team"),
        Cause.ERASED: N_("Left the team"),
        Cause.REMOVED: N_("Removed from the team"),
        Cause.CLOSED: N_("The company has closed"),
    },
    "kind": {
        Kind.INVITATIONS: N_("Invitations"),
        Kind.TEAM: N_("Team"),
        Kind.JOINING: N_("Join links and requests"),
        Kind.ROLES: N_("Roles"),
        Kind.INTEGRATIONS: N_("Integrations"),
        Kind.COMPANY: N_("Company"),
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
