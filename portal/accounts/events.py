"""What the log is told about people, apart from any company. None of it is published."""

import enum
from collections.abc import Collection
from uuid import UUID

from portal.core.events.log import Change, Payload, record

NO_COMPANY = UUID(int=0)


class PersonChange(enum.StrEnum):
    """What happened to a person. Beside each: its subject, and what its `ids` are."""

    ERASED = "person_erased"  # the account, or a new id
    ERASED_IN_A_COMPANY = "erased_in_a_company"  # the same; the company
    CONSENT_WITHDRAWN = "consent_withdrawn"  # the account; the documents
    PHONE_CHANGED = "phone_changed"  # the account
    MERGED = "accounts_merged"  # the account that ends; the one that is kept
    PASSKEYS_REMOVED = "passkeys_removed"  # the account; the passkeys
    OPERATOR_REMOVED = "operator_removed"  # the account
    OPERATOR_KEY_REVOKED = "operator_key_revoked"  # the key
    STOPPED = "stopped"  # the invitation, staff record or recovery request; the company
    STOP_LIFTED = "stop_lifted"  # the account; the company


class PersonChanged(Payload):
    """An event about a person. It holds only ids, so erasure has nothing to find in it."""

    event_type = "portal.person-changed"

    ids: list[UUID]


def record_person_change(
    change: PersonChange, subject_id: UUID, ids: Collection[UUID] = ()
) -> None:
    record(Change(subject_id, PersonChanged(company_id=NO_COMPANY, ids=sorted(ids)), None, change))
