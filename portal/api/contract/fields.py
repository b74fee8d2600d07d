"""A field's name means the same throughout the API and the events, so it is explained once."""

from typing import NamedTuple

from portal.companies.models import AGENT_ROLE_ID, Permission
from portal.invitations.events import InvitationChanged


class Meaning(NamedTuple):
    description: str
    example: object = None  # none where the field's own schema gives one


_INVITATION = "6f1c1a52-7d0e-4b7a-9a53-0c2f4b1e8d11"
_MANAGER = "2b9d6c70-51f4-4d55-8a0b-7e3a9c4d2f66"
_MEMBERSHIP = "0d4e8f36-2a19-4c7b-b6d2-5f8e1a3c9b44"
_ROLE = str(AGENT_ROLE_ID)
_TIME = "2027-01-15T09:30:00Z"
_STORED_PHONE = Meaning("E.164, or `erased-…` after the person's erasure.", "+79001234567")
_VERSION_READ = Meaning("The one that you read. If it is stale, nothing changes.", 1)
_COMPANIES = ("CompanyDocument", "PlatformCompanyDocument")
_KEYS = ("CompanyKeyRequest", "KeyDocument", "NewKeyDocument")
_APPS = ("AppRequest", "AppDocument", "NewAppDocument")
_INVITATIONS = ("InviteRequest", "InvitationDocument", "OwnInvitationDocument")
_MEMBERS = ("MemberDocument", "MemberChanged", "MemberFilter")
_MESSAGE = Meaning(
    "Plain text for the invitee's page, up to 500 characters.", "Ждём в понедельник."
)
_REQUESTS = ("JoinRequestDocument", "JoinRequestChanged")
_OFFICE_WANTED = Meaning("The office. The all-zero UUID means none.", _MEMBERSHIP)
_LINK_NAME = Meaning("For managers alone.", "Ярмарка вакансий")
_COMPANY_NAME = Meaning("The company's name.", "Дом у реки")
_COMPANY_STATUS = Meaning("Closed is final, and refuses as Suspended does.", "Active")
_COMPANY_TYPE = Meaning("Only an Agency, Broker or Partner invites.", "Agency")

# "Schema.field" overrides "field".
MEANINGS = {
    "acceptedByUserId": Meaning("Who accepted; null until then."),
    "accessToken": Meaning("A JWT for `Authorization: Bearer`.", "eyJhbGciOi…"),
    "apiKey": Meaning("Shown only now.", "apk_3f9c…"),
    "apiKeyId": Meaning("The key.", _MEMBERSHIP),
    "scopes": Meaning("What the key may do.", ["invitations:write", "members:read"]),
    "lastUsedAt": Meaning("To within a minute; null if never."),
    **{f"{schema}.name": Meaning("Which program uses it.", "CRM") for schema in _KEYS},
    **{f"{schema}.expiresAt": Meaning("When it stops working; null if never.") for schema in _KEYS},
    **{f"{schema}.name": Meaning("What members see it called.", "CRM") for schema in _APPS},
    "clientId": Meaning("The app's `client_id`.", _MEMBERSHIP),
    "clientSecret": Meaning("Shown only now.", "5be1…"),
    "redirectUris": Meaning(
        "Matched exactly. https, or http on loopback.", ["https://crm.example.com/callback"]
    ),
    "homeUrl": Meaning(
        "Where members open it. By default, the first redirect's origin.", "https://crm.example.com"
    ),
    "backchannelLogoutUri": Meaning("Gets a logout token when a sign-in ends."),
    "locale": Meaning("The language of the SMS and of the first page.", "ru"),
    "metadata": Meaning(
        "Up to 20 string pairs, 4 KB in all. The invitee never sees them.", {"desk": "12"}
    ),
    "redirectUrl": Meaning("In place of `nextUrl`. It has that origin, or an app's."),
    "sendSms": Meaning("False: no SMS and no reminder, and you pass the link on.", True),
    **{f"{schema}.message": _MESSAGE for schema in _INVITATIONS},
    **{f"{schema}.status": Meaning("Ended, once they have left.") for schema in _MEMBERS},
    "MemberChanged.phoneNumber": _STORED_PHONE,
    "MemberPatch.version": _VERSION_READ,
    "types": Meaning("With commas between. By default, the three first types."),
    "officeId": Meaning("The office, or null for none."),
    **{f"{schema}.officeId": _OFFICE_WANTED for schema in ("InvitationFilter", "MemberFilter")},
    "Path.officeId": Meaning("The office.", _MEMBERSHIP),
    "OfficeDocument.officeId": Meaning("The office.", _MEMBERSHIP),
    **{
        f"Office{kind}.name": Meaning("The office's name.", "Центр")
        for kind in ("Document", "Request")
    },
    "managesOfficeIds": Meaning("Limits `identity.users.manage` to these offices. Null: no limit."),
    "displayName": Meaning("The company's own spelling, which `name` then gives.", "Иванова Анна"),
    "RemovalRequest.reason": Meaning("For the company's managers.", "Moved away"),
    "recruiterId": Meaning("The member or the company's key that sent it.", _MANAGER),
    "source": Meaning("How it was sent.", "Api"),
    "from": Meaning("A day in the company's time zone, or a time. It is included.", "2027-01-01"),
    "to": Meaning("A day, which is included, or a time, which is not.", "2027-01-31"),
    "datedBy": Meaning("Which moment `from` and `to` are about.", "Creation"),
    "joinLinkId": Meaning("The join link.", _MEMBERSHIP),
    "joinRequestId": Meaning("The request.", _MEMBERSHIP),
    "JoinRequestChanged.id": Meaning("The request.", _MEMBERSHIP),
    "url": Meaning("For anyone to open.", "https://agents.example.com/j/5f0c2a91d47be368"),
    "maxRequests": Meaning("Then the link is full.", 300),
    "requests": Meaning("So far, without those withdrawn.", 41),
    **{f"{schema}.name": _LINK_NAME for schema in ("LinkRequest", "JoinLinkDocument")},
    "LinkRequest.expiresInDays": Meaning("How long it takes requests.", 7),
    "JoinLinkDocument.expiresAt": Meaning("It takes no request from this moment on.", _TIME),
    **{f"{s}.status": Meaning("Only Waiting changes.") for s in (*_REQUESTS, "RequestFilter")},
    **{
        f"{s}.invitationId": Meaning("The one that approving made; null until then.")
        for s in _REQUESTS
    },
    "channel": Meaning("If Telegram fails or is not set up, the code goes by SMS.", "sms"),
    "after": Meaning("The last position that you have dealt with.", 0),
    "code": Meaning("A stable name to branch on.", "IDENTITY_INVITATION_DUPLICATE"),
    "RoleDocument.code": Meaning("`agent`, `agency-owner`, or a generated one.", "agent"),
    "TokenRequest.code": Meaning("The six digits from the SMS.", "123456"),
    "city": Meaning("Shown to invitees.", "Казань"),
    "contactName": Meaning("Whom an invitee may ask.", "Ольга Смирнова"),
    "contactPhone": Meaning("For invitees to call. It may be a landline.", "+78430000001"),
    "invitesPerDay": Meaning("The daily limit. Send null for the default.", 500),
    "logoUrl": Meaning("A WebP. An owner uploads it on the Settings page."),
    "nextUrl": Meaning("Where Continue leads after accepting.", "https://crm.example.com"),
    "ownerName": Meaning("For an account that has no name yet.", "Ольга Смирнова"),
    "ownerPhone": Meaning("The first owner's mobile number.", "+79001234567"),
    "ownerUserId": Meaning("The first owner.", _MANAGER),
    "pendingName": Meaning("A new name that waits for the operator."),
    "reason": Meaning("The company's managers see it.", "Unpaid invoice"),
    "smsParts": Meaning("Sent in this calendar month, by UTC.", 412),
    "statusReason": Meaning("Why it is suspended or closed."),
    "taxNumber": Meaning("An ИНН, of 10 or 12 digits.", "1655000003"),
    "timeZone": Meaning("An IANA name.", "Europe/Moscow"),
    "verified": Meaning("Whether the operator vouches for the company.", True),
    "website": Meaning("Shown to invitees.", "https://example.com"),
    "welcomeText": Meaning("Plain text for invitees, up to 500 characters.", "Ждём вас в команде."),
    "CompanyFilter.q": Meaning("Words of a name or city, a tax number or an owner's phone.", "дом"),
    "CompanyPatch.version": _VERSION_READ,
    "Ruling.version": _VERSION_READ,
    **{f"{schema}.name": _COMPANY_NAME for schema in (*_COMPANIES, "CompanyPatch", "NewCompany")},
    **{f"{schema}.status": _COMPANY_STATUS for schema in (*_COMPANIES, "CompanyFilter", "Ruling")},
    **{f"{schema}.type": _COMPANY_TYPE for schema in (*_COMPANIES, "NewCompany")},
    "companyId": Meaning("The company.", "c7a3e9b1-4f62-4e0d-9d18-3b5a7c2e6f90"),
    "createdAt": Meaning("When it was created.", "2027-01-01T09:30:00Z"),
    "cursor": Meaning("The previous page's `nextCursor`."),
    "data": Meaning("The event's value, as its type's schema describes it.", {}),
    "errors": Meaning("For `ValidationError`, its faults: the first 20."),
    "expiresAt": Meaning("No answer is taken from this moment on.", _TIME),
    "expiresIn": Meaning("Seconds until the token ends.", 3600),
    "expiresInDays": Meaning("How long the invitee has to answer.", 14),
    "externalId": Meaning("Your own id for the person. The invitee never sees it.", "lead-1042"),
    "field": Meaning("The field or header at fault.", "phoneNumber"),
    "id": Meaning("The event's id, the same however often it comes.", _MEMBERSHIP),
    "InvitationChanged.id": Meaning("The invitation.", _INVITATION),
    "MembershipChanged.id": Meaning("The membership.", _MEMBERSHIP),
    "invitationId": Meaning("The invitation.", _INVITATION),
    "MembershipChanged.invitationId": Meaning("The last one accepted; null for a founder."),
    "Problem.invitationId": Meaning("For a duplicate, the invitation that waits.", _INVITATION),
    "invitedByUserId": Meaning("Who invited, or who made the company's key that did.", _MANAGER),
    "inviteeName": Meaning("The company's own note of the name.", "Анна Иванова"),
    "items": Meaning("In order."),
    "joinedAt": Meaning("When the membership last opened.", _TIME),
    "keepSentInvitations": Meaning("Keep what they sent, unless it grants a permission.", False),
    "limit": Meaning("The most items to return.", 50),
    "link": Meaning("Safe to forward.", "https://agents.example.com/i/bxwaUn0OS3qaUwwvSx6NEQ"),
    "membershipId": Meaning("The membership.", _MEMBERSHIP),
    "memberships": Meaning("The active ones."),
    "message": Meaning("What is wrong, in words for a person.", "Enter one number only"),
    "name": Meaning("The person's name.", "Анна Иванова"),
    "RoleDocument.name": Meaning("The role's name.", "Agent"),
    "RoleRequest.name": Meaning("The role's name.", "Наставник"),
    "nextCursor": Meaning("Null on the last page."),
    "permissions": Meaning("What the holder may do.", [Permission.MANAGE_USERS.value]),
    "phoneNumber": Meaning("A mobile number: any usual spelling in, E.164 out.", "+79001234567"),
    "InvitationChanged.phoneNumber": _STORED_PHONE,
    "OwnInvitationDocument.inviteeName": Meaning("Always null."),
    "OwnInvitationDocument.externalId": Meaning("Always null."),
    "InvitationDocument.phoneNumber": _STORED_PHONE,
    "position": Meaning("Rises, with gaps. Pass the last one as `after`.", 1042),
    "q": Meaning("Words of a name, or any form or part of a phone.", "анна"),
    "roleId": Meaning("The role.", _ROLE),
    "roleIds": Meaning("All the person's roles in the company.", [_ROLE]),
    "row": Meaning("The number that a spreadsheet shows.", 2),
    "rows": Meaning("One for each person in the file."),
    "smsStatus": Meaning("Of the latest SMS; null until one is queued.", "Delivered"),
    "status": Meaning("An overdue invitation reads as Expired at once."),
    "Accepted.status": Meaning("The invitation's new status.", "Accepted"),
    "Resolved.status": Meaning("The invitation's new status.", "Revoked"),
    "InvitationChanged.status": Meaning("The invitation's new status."),
    "MembershipChanged.status": Meaning("The membership's new status."),
    "Problem.status": Meaning("The HTTP status.", 409),
    "targetRoleId": Meaning("The role that accepting grants. By default, `agent`.", _ROLE),
    "time": Meaning("When it happened.", _TIME),
    "timestamp": Meaning("When it happened.", _TIME),
    "title": Meaning("For a person: Russian, or English by `Accept-Language`.", "Try again"),
    "tokenType": Meaning("Always `Bearer`.", "Bearer"),
    "traceId": Meaning("Finds the request in the log.", "4bf92f3577b34da6a3ce929d0e0e4736"),
    "type": Meaning("The kind of event, which is its Kafka topic.", InvitationChanged.event_type),
    "MeDocument.type": Meaning("Accepting an invitation makes an Agent.", "Agent"),
    "Problem.type": Meaning("A URN that ends in the code.", "urn:pin:identity:error:FORBIDDEN"),
    "userId": Meaning("The person.", "9e5b2d84-6c37-4a1f-8b70-1d4f6a8c3e22"),
    "verdict": Meaning("What inviting this row would do."),
    "version": Meaning("Rises by one with each change.", 1),
}


def meaning_of(field: str, schema: str = "") -> Meaning:
    return MEANINGS.get(f"{schema}.{field}") or MEANINGS[field]
