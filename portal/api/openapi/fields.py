"""Each field's meaning and example, given once for the whole API and the events."""

from typing import NamedTuple

from portal.companies.models import Permission
from portal.invitations.events import InvitationChanged
from portal.settings import DEFAULT_AGENT_ROLE_ID


class Meaning(NamedTuple):
    description: str
    example: object = None  # none where the field's own schema gives one


_INVITATION = "6f1c1a52-7d0e-4b7a-9a53-0c2f4b1e8d11"
_MANAGER = "2b9d6c70-51f4-4d55-8a0b-7e3a9c4d2f66"
_MEMBERSHIP = "0d4e8f36-2a19-4c7b-b6d2-5f8e1a3c9b44"
_ROLE = str(DEFAULT_AGENT_ROLE_ID)
_TIME = "2027-01-15T09:30:00Z"
_STORED_PHONE = Meaning("E.164, or `erased-…` after the person's erasure.", "+79001234567")
_OWN_PHONE = Meaning(
    "E.164, empty if they have none, or `erased-…` after the person's erasure.", "+79001234567"
)
_WITH_OWN_PHONE = ("MemberChanged", "MemberDocument", "MeDocument")
_VERSION_READ = Meaning("The one that you read. If it is stale, nothing changes.", 1)
_COMPANIES = ("CompanyDocument", "PlatformCompanyDocument")
_USERS = ("UserRecord", "UserDocument", "UserChanged")
_ROLES = ("RoleRecord", "PlatformRoleDocument")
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
    "postLogoutRedirectUris": Meaning("Where a logout may lead, besides the addresses above.", []),
    "requirePkce": Meaning("With false, it may send neither PKCE nor a `nonce`.", True),
    "emailClaim": Meaning("A made-up address, or the member's once an owner has approved it."),
    "webhookId": Meaning("The webhook.", "0f8a1c52-7d3e-4b69-a0c4-5e2b9d817f36"),
    "enabled": Meaning("False once it has been turned off, by hand or for failing.", True),
    "secret": Meaning("Checks each call's signature.", "whsec_c2VjcmV0IG9mIHRoZSB3ZWJob29r"),
    **{
        f"{schema}.{field}": meaning
        for schema in ("EndpointRequest", "WebhookDocument", "NewWebhookDocument")
        for field, meaning in {
            "url": Meaning("Public, and https.", "https://crm.example.com/hooks"),
            "types": Meaning("The types of event that it gets.", [InvitationChanged.event_type]),
        }.items()
    },
    "inboundHookId": Meaning("The inbound hook.", "6c1d7e04-92ab-4f35-8d60-3b7a5c9e1f28"),
    "fields": Meaning("What the sender calls each field, where the name is not the usual one."),
    "NewHookDocument.url": Meaning(
        "POST a form, JSON or a query to it, with no header. It is a secret, and is given once.",
        "https://agents.example.com/api/v1/hooks/3f9c0a7e5b1d48c2a6e4f0b8d7c51e92",
    ),
    **{
        f"{schema}.{field}": meaning
        for schema in ("HookRequest", "HookDocument", "NewHookDocument")
        for field, meaning in {
            "name": Meaning("Pages show it as the sender.", "Анкета на сайте"),
            "invitesPerDay": Meaning("Its own daily limit, within the company's.", 100),
        }.items()
    },
    **{
        f"{schema}.{field}": Meaning(f"The name of the field with the {what}.", example)
        for schema in ("FieldNamesRequest", "FieldNamesDocument")
        for field, (what, example) in {
            "phone": ("phone", "contact.mobile"),
            "name": ("person's name", "contact.title"),
            "email": ("e-mail", "contact.mail"),
            "id": ("`externalId`", "lead"),
        }.items()
    },
    "locale": Meaning("The language of the SMS and of the first page.", "ru"),
    "metadata": Meaning(
        "Up to 20 string pairs, 4 KB in all. The invitee never sees them.", {"desk": "12"}
    ),
    "redirectUrl": Meaning("In place of `nextUrl`. It has that origin, or an app's."),
    "sendSms": Meaning("False: no SMS and no reminder, and you pass the link on.", True),
    **{f"{schema}.message": _MESSAGE for schema in _INVITATIONS},
    **{f"{schema}.status": Meaning("Ended, once they have left.") for schema in _MEMBERS},
    **{f"{schema}.phoneNumber": _OWN_PHONE for schema in _WITH_OWN_PHONE},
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
    "q": Meaning("Words of a name, any form or part of a phone, or a whole `externalId`.", "анна"),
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
    "Problem.detail": Meaning("More than the title says, where there is more.", "Компания закрыта"),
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
    **{f"{schema}.name": Meaning("The person's name.", "Анна Иванова") for schema in _USERS},
    **{
        f"{schema}.type": Meaning("Accepting an invitation makes an Agent.", "Agent")
        for schema in _USERS
    },
    **{
        f"{schema}.phoneNumber": Meaning("A mobile, or null if they have none.", "+79001234567")
        for schema in _USERS
    },
    "UserChanged.id": Meaning("The person.", _MANAGER),
    "mergedIntoUserId": Meaning("The account that took this one's place; null if none has."),
    "hiringOnly": Meaning("With `identity.users.manage`: it hires, and changes no member.", False),
    "paused": Meaning("They keep their roles, and have no access.", False),
    "email": Meaning("No two members get the same.", "anna@example.com"),
    "newPerson": Meaning(
        "The number has changed hands: no account that you knew may accept.", False
    ),
    "newAccount": Meaning(
        "If the account has long been unused, take the number to a new one.", False
    ),
    "TokenRequest.name": Meaning("The name on an account unused for 180 days.", "Анна Иванова"),
    "PauseRequest.reason": Meaning("For the company's managers.", "On leave"),
    "recoveryRequestId": Meaning("The request.", _MEMBERSHIP),
    "RecoveryDocument.status": Meaning("Proven, once the person has entered a code.", "Asked"),
    "RecoveryDocument.expiresAt": Meaning("It cannot be proven or approved from then on.", _TIME),
    "recordId": Meaning("The staff record.", _MEMBERSHIP),
    "staffRecordId": Meaning("The staff record.", _MEMBERSHIP),
    "ItemPut.staffRecordId": Meaning("Null for someone who is a member.", _MEMBERSHIP),
    "result": Meaning("What became of the item.", "Created"),
    "companyName": _COMPANY_NAME,
    "StaffBatch.items": Meaning(
        "Each has `phoneNumber` and `name`, and may have `targetRoleId`, `officeId`, `externalId`, "
        "`email`, `joinedAt` and `newPerson`.",
        [{"phoneNumber": "+79001234567", "name": "Анна Иванова", "joinedAt": "2021-03-01"}],
    ),
    "StaffFilter.officeId": _OFFICE_WANTED,
    "StaffRecordDocument.joinedAt": Meaning("When they began to work there.", _TIME),
    **{
        f"Staff{kind}.status": Meaning("Of the staff record.", "Waiting")
        for kind in ("Filter", "RecordDocument", "Answer", "Confirmed")
    },
    "CompanyChanged.id": Meaning("The company.", _MANAGER),
    **{f"{schema}.name": _COMPANY_NAME for schema in ("CompanyChanged", "CompanyRecord")},
    **{f"{schema}.type": _COMPANY_TYPE for schema in ("CompanyChanged", "CompanyRecord")},
    **{f"{schema}.status": _COMPANY_STATUS for schema in ("CompanyChanged", "CompanyRecord")},
    **{
        f"{schema}.status": Meaning("An archived role has no holders.", "Active")
        for schema in _ROLES
    },
    **{
        f"{schema}.companyId": Meaning("Whose it is; null for a platform role.", _MANAGER)
        for schema in _ROLES
    },
    **{f"{schema}.name": Meaning("The role's name.", "Наставник") for schema in _ROLES},
    "PlatformFeedItem.companyId": Meaning("Null for an event about an account.", _MANAGER),
    "acceptedAt": Meaning("When they agreed.", _TIME),
    "acceptedVersionIds": Meaning("The versions that the person has ticked, each by itself.", []),
    "answers": Meaning("By the questions' keys.", {}),
    "candidateRetentionDays": Meaning(
        "After this long, people who never joined are erased. Null keeps them.", 365
    ),
    "documentId": Meaning("The document, which all its versions share.", _INVITATION),
    "documents": Meaning("What the company asks its people to agree to."),
    "key": Meaning("Names the answer. Latin letters, digits, `_` and `-`.", "inn"),
    "kind": Meaning("Only a Consent can be withdrawn.", "Consent"),
    "label": Meaning("The question, as people read it.", "ИНН"),
    "options": Meaning("Of a Choice alone: 2 to 30."),
    "provenBy": Meaning(
        "How the session was proven; null if it began before that was kept.", "Sms"
    ),
    "questions": Meaning("What the company asks its people to answer."),
    "receiptId": Meaning("The receipt.", _MEMBERSHIP),
    "required": Meaning("Whether nobody joins without it.", True),
    "sha256": Meaning("Of the PDF, or of the text in UTF-8.", "9f86d081884c7d65…"),
    **{
        f"{schema}.title": Meaning(
            "The document's title.", "Согласие на обработку персональных данных"
        )
        for schema in ("VersionRequest", "VersionDocument", "ReceiptDocument", "ReceiptChanged")
    },
    "versionId": Meaning("The version, which never changes.", _MEMBERSHIP),
    "withdrawnAt": Meaning("When the consent was withdrawn; null while it stands."),
    "ReceiptChanged.id": Meaning("The receipt.", _MEMBERSHIP),
    "ReceiptDocument.companyId": Meaning("Null for the portal's own document.", _MANAGER),
    "QuestionsRequest.items": Meaning(
        "Up to ten, in the order to ask them.",
        [{"key": "inn", "label": "ИНН", "type": "TaxNumber", "required": True}],
    ),
    **{
        f"Version{kind}.text": Meaning(
            "Plain text, kept to the letter. Null for a PDF.", "Я даю согласие…"
        )
        for kind in ("Request", "Document")
    },
    **{
        f"{kind}Document.url": Meaning(
            "Where anyone can read it.", "https://agents.example.com/documents/…"
        )
        for kind in ("Version", "Receipt")
    },
    **{
        f"Question{kind}.type": Meaning("How the answer is checked.", "TaxNumber")
        for kind in ("Request", "Document")
    },
    "ErasedHere.formerMember": Meaning("Whether they had been in the team.", False),
    "ErasedHere.stopKept": Meaning("Whether their number stays, as one that refuses SMS.", False),
    **{
        f"ErasedHere.{name}": Meaning(f"How many {what}.", 0)
        for name, what in {
            "invitations": "invitations lost the person",
            "invitationsRevoked": "of those still waited, and were revoked",
            "notes": "notes were deleted",
            "messages": "SMS lost their number and text",
            "joinRequests": "join requests lost the person",
            "hookCalls": "calls of inbound hooks were deleted",
            "staffRecords": "staff records lost the person",
            "receipts": "receipts lost the person",
            "imports": "uploaded lists lost their row",
            "texts": "other texts lost the number",
        }.items()
    },
    "verdict": Meaning("What inviting this row would do."),
    "version": Meaning("Rises by one with each change.", 1),
}


def meaning_of(field: str, schema: str = "") -> Meaning:
    return MEANINGS.get(f"{schema}.{field}") or MEANINGS[field]
