"""The plain words for the model's codes."""

from collections.abc import Collection, Iterator

from portal.companies.access import rights_gained
from portal.companies.api_keys import Scope
from portal.companies.events import (
    Cause,
    CompanyNews,
    IntegrationChanged,
    MemberChanged,
    MemberHelped,
    MembershipChanged,
    OfficeChanged,
    RoleChanged,
    UserAccessChanged,
)
from portal.companies.models import CHANGE_MEMBERS, Permission, is_own_permission
from portal.core.i18n import N_, gettext
from portal.invitations.events import InvitationChanged, InviteeRenamed
from portal.invitations.models import Status
from portal.joining.events import JoinLinkChanged, JoinRequestChanged
from portal.paperwork.events import ReceiptChanged
from portal.reports.activity import ActivityEntry
from portal.sms.models import Message, MessageKind
from portal.sms.outcomes import Channel, Reason, SmsStatus
from portal.sms.sender.attempts import Attempt
from portal.web.companies.wording import company_change, profile_label
from portal.web.reports.wording import word
from portal.web.shared.times import zone_name

_STATUSES = {
    Status.PENDING: N_("Invited"),
    Status.ACCEPTED: N_("Accepted"),
    Status.DECLINED: N_("Declined"),
    Status.EXPIRED: N_("Expired"),
    Status.REVOKED: N_("Revoked"),
}

_PERMISSIONS = {
    Permission.MANAGE_USERS: (
        N_("Hiring and the team"),
        N_("Invite agents, revoke invitations, see and remove members."),
    ),
    Permission.READ_USERS: (
        N_("Viewing"),
        N_("See the lists and the report, and change nothing. Hiring includes it."),
    ),
    Permission.MANAGE_ROLES: (
        N_("Roles"),
        N_("Create roles and change who holds them. Works together with hiring."),
    ),
    Permission.MANAGE_INTEGRATIONS: (
        N_("Integrations"),
        N_("Manage API keys and webhooks. Works together with hiring."),
    ),
}

_SCOPES = {
    Scope.READ_INVITATIONS: N_("See invitations"),
    Scope.WRITE_INVITATIONS: N_("Invite, resend and revoke"),
    Scope.READ_MEMBERS: N_("See the team"),
    Scope.WRITE_MEMBERS: N_("Change and remove members"),
    Scope.READ_EVENTS: N_("Read the event feed"),
}

_TRANSITIONS = {
    Status.PENDING: N_("Invitation sent"),
    Status.ACCEPTED: N_("Invitation accepted"),
    Status.DECLINED: N_("Invitation declined"),
    Status.EXPIRED: N_("The invitation has expired"),
    Status.REVOKED: N_("Invitation revoked"),
}

_CHANGES: dict[tuple[str, str | None], str] = {
    (InviteeRenamed.event_type, None): N_("Name corrected"),
    (MembershipChanged.event_type, Cause.JOINED): N_("Owner added"),
    (MembershipChanged.event_type, Cause.LEFT): N_("Left the team"),
    (MembershipChanged.event_type, Cause.REMOVED): N_("Removed from the team"),
    (MembershipChanged.event_type, Cause.ERASED): N_("Left the team"),
    (MembershipChanged.event_type, Cause.CONFIRMED): N_("Confirmed that they work here"),
    (MembershipChanged.event_type, Cause.MERGED): N_("Merged into their other account"),
    (MemberChanged.event_type, Cause.PAUSED): N_("Access paused"),
    (MemberChanged.event_type, Cause.RESUMED): N_("Access resumed"),
    (MemberHelped.event_type, Cause.RECOVERY_ASKED): N_("Lost phone reported"),
    (UserAccessChanged.event_type, Cause.ROLES_SET): N_("Roles changed"),
    (RoleChanged.event_type, Cause.ROLE_CREATED): N_("Role created"),
    (RoleChanged.event_type, Cause.ROLE_EDITED): N_("Role changed"),
    (RoleChanged.event_type, Cause.ROLE_ARCHIVED): N_("Role archived"),
    (MemberHelped.event_type, Cause.LINK_ISSUED): N_("Sign-in link issued"),
    (MemberHelped.event_type, Cause.PHONE_SET): N_("Number changed"),
    (IntegrationChanged.event_type, Cause.KEY_CREATED): N_("API key created"),
    (IntegrationChanged.event_type, Cause.KEY_REVOKED): N_("API key revoked"),
    (MemberChanged.event_type, Cause.MEMBER_EDITED): N_("Member's details changed"),
    (MemberChanged.event_type, Cause.ANSWERED): N_("Answered the company's questions"),
    (ReceiptChanged.event_type, Cause.WITHDRAWN): N_("Consent withdrawn"),
    (MemberChanged.event_type, Cause.MOVED): N_("Office changed"),
    (MemberChanged.event_type, Cause.LIMIT_SET): N_("Managed offices changed"),
    (OfficeChanged.event_type, Cause.OFFICE_OPENED): N_("Office added"),
    (OfficeChanged.event_type, Cause.OFFICE_RENAMED): N_("Office renamed"),
    (OfficeChanged.event_type, Cause.OFFICE_ARCHIVED): N_("Office archived"),
    (IntegrationChanged.event_type, Cause.HOOK_ADDED): N_("Inbound hook made"),
    (IntegrationChanged.event_type, Cause.HOOK_EDITED): N_("Inbound hook changed"),
    (IntegrationChanged.event_type, Cause.HOOK_DELETED): N_("Inbound hook deleted"),
    (IntegrationChanged.event_type, Cause.CRM_CONNECTED): N_("CRM's address saved"),
    (IntegrationChanged.event_type, Cause.CRM_MATCHED): N_("Matches with the CRM changed"),
    (IntegrationChanged.event_type, Cause.CRM_UNMATCHED): N_("Matches with the CRM changed"),
    (IntegrationChanged.event_type, Cause.CRM_DISCONNECTED): N_("CRM disconnected"),
    (IntegrationChanged.event_type, Cause.DISMISSAL_FAILED): N_("A dismissal in the CRM failed"),
    (IntegrationChanged.event_type, Cause.APP_ADDED): N_("App registered"),
    (IntegrationChanged.event_type, Cause.APP_EDITED): N_("App changed"),
    (IntegrationChanged.event_type, Cause.APP_ROTATED): N_("App's secret replaced"),
    (IntegrationChanged.event_type, Cause.LOGOUT_LOST): N_("A logout did not reach the app"),
    (MemberChanged.event_type, Cause.EMAIL_APPROVED): N_("E-mail approved"),
    (IntegrationChanged.event_type, Cause.APP_DELETED): N_("App deleted"),
    (IntegrationChanged.event_type, Cause.WEBHOOK_ADDED): N_("Webhook added"),
    (IntegrationChanged.event_type, Cause.WEBHOOK_EDITED): N_("Webhook changed"),
    (IntegrationChanged.event_type, Cause.WEBHOOK_ROTATED): N_("Webhook secret replaced"),
    (IntegrationChanged.event_type, Cause.WEBHOOK_ON): N_("Webhook turned on"),
    (IntegrationChanged.event_type, Cause.WEBHOOK_OFF): N_("Webhook turned off"),
    (IntegrationChanged.event_type, Cause.WEBHOOK_DELETED): N_("Webhook deleted"),
}

_WHY_REVOKED: dict[str | None, str] = {
    Cause.LEFT: N_("its sender or recipient left the team"),
    Cause.REMOVED: N_("its sender or recipient was removed from the team"),
    Cause.ROLES_SET: N_("its sender or recipient lost a role"),
    Cause.ROLE_EDITED: N_("its sender or recipient lost a permission"),
    Cause.LIMIT_SET: N_("its sender or recipient was limited to fewer offices"),
    Cause.ROLE_ARCHIVED: N_("a role was archived"),
    Cause.ERASED: N_("its sender or recipient had their data erased"),
    Cause.NUMBER_FIXED: N_("the number was corrected"),
    Cause.RESTORED: N_("it had ended before the portal was restored from a backup"),
    Cause.NUMBER_LEFT: N_("the person moved to another number"),
    Cause.PHONE_SET: N_("its sender's account was recovered"),
    Cause.MERGED: N_("the person's accounts were merged"),
    Cause.REPLACED: N_("a new one replaced it"),
}

_SMS_KINDS = {
    MessageKind.INVITATION: N_("Invitation SMS"),
    MessageKind.RESEND: N_("Repeated SMS"),
    MessageKind.REMINDER: N_("Reminder"),
    MessageKind.STAFF: N_("Request to confirm"),
    MessageKind.PAPERWORK: N_("Reminder about documents"),
    MessageKind.RECOVERY: N_("Lost phone"),
    MessageKind.DIGEST: N_("Daily summary"),
    MessageKind.NOTICE: N_("Notice"),
}

_SMS_STATUSES = {
    SmsStatus.QUEUED: N_("queued"),
    SmsStatus.SENT: N_("sent"),
    SmsStatus.DELIVERED: N_("delivered"),
    SmsStatus.FAILED: N_("not delivered"),
    SmsStatus.UNKNOWN: N_("not confirmed"),
    SmsStatus.CANCELLED: N_("not sent"),
}

_SMS_REASONS = {
    Reason.BAD_NUMBER: N_("The operator does not know this number. Check it."),
    Reason.UNREACHABLE: N_("The phone was switched off or out of coverage. Resend the SMS later."),
    Reason.BLOCKED: N_("This number blocks SMS from the portal. Pass the link on yourself."),
    Reason.NUMBER_LIMIT: N_(
        "The SMS service takes no more for this number today. Resend it tomorrow."
    ),
    Reason.SENDER: N_(
        "The portal is not set up to send to this number's operator. Pass the link on yourself."
    ),
    Reason.NO_PROVIDER: N_("The portal has no SMS service yet. Pass the link on yourself."),
    Reason.REJECTED: N_("The operator refused it. Pass the link on yourself."),
    Reason.ENDED: N_("The invitation had already ended."),
    Reason.STALE: N_("It waited too long to be of use."),
    Reason.SUSPENDED: N_("The company was suspended."),
    Reason.WRONG_PERSON: N_("The reader said that this is not them."),
    Reason.OPTED_OUT: N_("This person has refused SMS from your company."),
    Reason.REMINDERS_OFF: N_("Reminders are turned off."),
    Reason.NIGHT: N_("It waits for the morning."),
    Reason.THREE_A_DAY: N_("A number gets at most three SMS a day from a company."),
    Reason.ALLOWANCE_USED: N_("The company has had its share of today's SMS."),
    Reason.DAY_USED: N_("The portal's daily limit of SMS was used up."),
    Reason.PAUSED: N_("It waits until the portal's operator has looked at the company."),
    Reason.RETRYING: N_("The SMS service did not take it. The portal will try again."),
}


def status_name(status: Status) -> str:
    return gettext(_STATUSES[status])


def attempt_name(attempt: Attempt) -> str:
    """Names the channel, and not the provider, which is the operator's business."""
    if attempt.channel is Channel.SMS:
        return (
            gettext("SMS, by the second provider")
            if str(attempt.provider).endswith("-fallback")
            else "SMS"
        )
    return gettext("Call") if attempt.channel is Channel.CALL else "Telegram"


def sms_kind(kind: MessageKind) -> str:
    return gettext(_SMS_KINDS[kind])


def sms_status(status: SmsStatus) -> str:
    return gettext(_SMS_STATUSES[status])


def sms_reason(message: Message) -> str | None:
    if message.status is SmsStatus.UNKNOWN:
        return gettext("The SMS service did not answer, so it may or may not have arrived.")
    return gettext(_SMS_REASONS[message.reason]) if message.reason else None


def stop_reason(reason: Reason) -> str:
    return gettext(_SMS_REASONS[reason])


def scope_name(scope: str) -> str:
    return gettext(_SCOPES[Scope(scope)])


def permission_name(permission: str) -> str:
    if permission == CHANGE_MEMBERS:
        return gettext("Changing, pausing and removing members")
    if is_own_permission(permission):
        return permission
    return gettext(_PERMISSIONS[Permission(permission)][0])


def permission_names(permissions: Collection[str]) -> str:
    """Lists them with the basic one first, as the role's form has them."""
    known = [permission for permission in _PERMISSIONS if permission in permissions]
    return ", ".join(map(permission_name, [*known, *sorted({*permissions} - {*known})]))


def permission_meaning(permission: str) -> str:
    return gettext(_PERMISSIONS[Permission(permission)][1])


def what_happened(entry: ActivityEntry) -> str:
    event = entry.event
    if event.type == InvitationChanged.event_type:
        return gettext(_TRANSITIONS[event.payload["status"]])
    if event.type == CompanyNews.event_type:
        return company_change(event)
    if event.type == JoinRequestChanged.event_type:
        return word(event.payload["status"], "request")
    if event.type == JoinLinkChanged.event_type:
        return (
            gettext("Join link deleted")
            if event.payload["isDeleted"]
            else gettext("Join link made")
        )
    return gettext(_CHANGES[event.type, event.cause])


def why_it_happened(entry: ActivityEntry) -> str | None:
    reason = _WHY_REVOKED.get(entry.event.cause) if entry.invitation else None
    return reason and gettext(reason)


def what_changed(entry: ActivityEntry) -> Iterator[str]:
    """Gives a line for each change in an edit of a role or of the company's settings."""
    if note := entry.event.payload.get("note") or entry.event.payload.get("title"):
        yield note
    elif edited := entry.event.payload.get("edited"):
        yield ", ".join(map(profile_label, edited))
    elif before := entry.role_before:
        (after,) = entry.roles
        if before.name != after.name:
            yield from_to(gettext("Title"), before.title, after.title)
        if added := rights_gained(before, after):
            yield gettext("Permissions added: %(names)s", names=permission_names(added))
        if taken := rights_gained(after, before):
            yield gettext("Permissions taken away: %(names)s", names=permission_names(taken))
    elif was := entry.event.payload.get("was"):
        now = entry.event.payload
        if was["name"] != now["name"]:
            yield from_to(gettext("Company name"), was["name"], now["name"])
        if was["timeZone"] != now["timeZone"]:
            yield from_to(gettext("Time zone"), *(zone_name(s["timeZone"]) for s in (was, now)))
        if was["reminds"] != now["reminds"]:
            yield (
                gettext("Reminders turned on")
                if now["reminds"]
                else gettext("Reminders turned off")
            )


def from_to(label: str, was: str, now: str) -> str:
    return f"{label}: {was or '—'} → {now or '—'}"
