"""Takes away again, through the portal's own actions, what a record says was taken away."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime
from uuid import UUID

from flask_babel import force_locale
from sqlalchemy import exists, select, update

from portal.accounts.erased_phones import unseal_phone
from portal.accounts.events import NO_COMPANY, PersonChange
from portal.accounts.former_phones import phone_periods
from portal.accounts.operators import SHELL, OperatorKey
from portal.accounts.passkeys import Passkey, remove_passkeys
from portal.accounts.users import User, find_user, lock_user
from portal.backups.removals import Removal, RemovalKind
from portal.companies.access import Access
from portal.companies.access_checks import access_of
from portal.companies.api_keys import ApiKey, revoke_keys
from portal.companies.changing import to_change
from portal.companies.events import Cause
from portal.companies.locks import Lock, get_company
from portal.companies.members.memberships import (
    assign_roles,
    end_assignments,
    find_membership,
)
from portal.companies.members.staff_records import (
    IS_LISTED,
    StaffRecord,
    StaffStatus,
    end_records,
    lock_records,
)
from portal.companies.models import (
    Company,
    CompanyInfo,
    MembershipStatus,
    PausedFor,
    Role,
    RoleStatus,
)
from portal.companies.profile.details import set_retention
from portal.companies.roles.definitions import RoleRequest
from portal.console.companies import rule_on
from portal.core import clock
from portal.core.db.session import db, is_one_of, transaction
from portal.core.documents import Document
from portal.core.errors import Refusal
from portal.core.events.log import Change, Event, Payload, record
from portal.core.i18n import DEFAULT_LANGUAGE, N_, gettext
from portal.core.phones import is_erased
from portal.crm.connecting import connection_of, end_connection
from portal.crm.matching import end_match
from portal.crm.models import Connection
from portal.integrations.webhooks.endpoints import stop
from portal.integrations.webhooks.models import Endpoint, WhyOff
from portal.invitations.models import Invitation
from portal.invitations.revoking import revoke_all
from portal.joining.models import JoinLink
from portal.oidc.models import App
from portal.oidc.registry import end_app
from portal.paperwork.agreeing import withdraw_from
from portal.recovery.merging import merge_accounts
from portal.retention.erasure import erase_person
from portal.retention.erasure_in_a_company import erase_in_company
from portal.signin.phone_change import set_phone
from portal.sms.outcomes import Reason
from portal.sms.stops import begin_stop, end_stop
from portal.team.access_rules import changing_access
from portal.team.members import end_membership_of
from portal.team.pausing import pause, resume
from portal.team.roles import archive_role_as_operator, change_role

_REASON = N_("As before the portal was restored from a backup")


class SealedUnderAnotherKey(Refusal):
    code = "IDENTITY_SEALED_UNDER_ANOTHER_KEY"
    status = 409
    message = N_("Its phone was sealed under another secret key")


class Replayed(Payload):
    """Marks a removal, its subject, as applied, so that it is never applied again."""

    event_type = "portal.removal-replayed"


class ReplayResult(Document):
    applied: dict[str, int]  # by kind
    not_applied: list[str]


def replay(removals: Iterable[Removal]) -> ReplayResult:
    """Applies in order those that the database has not seen. A refused one stops no other."""
    applied, refused, replayer = Counter[str](), [], _Replayer()
    for removal in removals:
        if _has_been_seen(removal):
            continue
        try:
            with transaction():
                replayer.apply(removal)
                record(Change(removal.id, Replayed(company_id=NO_COMPANY), None))
        except Refusal as refusal:
            refused.append(f"{removal.kind} {removal.subject_id}: {refusal.title}")
        else:
            is_a_yes = (
                removal.kind is RemovalKind.INVITATION_ACCEPTED
                or removal.facts.get("status") == StaffStatus.CONFIRMED
            )
            applied[removal.kind] += not is_a_yes
    return ReplayResult(applied=+applied, not_applied=refused)


def _has_been_seen(removal: Removal) -> bool:
    """Whether the database has the removal or its replay. By id, since a clock may step."""
    itself = exists().where(Event.subject_id == removal.subject_id, Event.event_id == removal.id)
    return bool(db.session.scalar(select(itself | exists().where(Event.subject_id == removal.id))))


class _Replayer:
    """Applies removals one by one, passing over what was made after the backup."""

    def __init__(self) -> None:
        self._accepted = defaultdict[tuple[UUID, UUID], list[UUID]](list)  # by company and user

    def apply(self, removal: Removal) -> None:
        if isinstance(removal.kind, PersonChange):
            _change_person(removal)
        elif _is_open(removal.company_id):
            self._change_company(get_company(removal.company_id, Lock.EXCLUSIVE), removal)

    def _change_company(self, company: CompanyInfo, removal: Removal) -> None:
        subject_id, facts = removal.subject_id, removal.facts
        match removal.kind:
            case RemovalKind.INVITATION_ENDED:
                revoke_all(company.id, Invitation.id == subject_id, None, Cause.RESTORED)
            case RemovalKind.INVITATION_ACCEPTED:
                self._accepted[company.id, UUID(facts["acceptedByUserId"])].append(subject_id)
            case RemovalKind.STAFF_RECORD_ENDED if facts["status"] == StaffStatus.CONFIRMED:
                self._accepted[company.id, UUID(facts["userId"])].append(subject_id)
            case RemovalKind.STAFF_RECORD_ENDED:
                ended = lock_records(StaffRecord.id == subject_id, IS_LISTED)
                end_records(ended, StaffStatus(facts["status"]), None)
            case RemovalKind.MEMBER_CHANGED:
                self._change_member(access_of(UUID(facts["userId"]), company).kept, removal)
            case RemovalKind.ROLE_CHANGED if role := _active_role(subject_id):
                _narrow_role(company, role, facts["permissions"], bool(facts.get("hiringOnly")))
            case RemovalKind.ROLE_ARCHIVED if _active_role(subject_id):
                archive_role_as_operator(subject_id)
            case RemovalKind.STATUS_SET:
                with force_locale(DEFAULT_LANGUAGE):  # managers read it
                    reason = gettext(_REASON)
                rule_on(SHELL, company.id, {"status": facts["status"], "reason": reason})
            case RemovalKind.UNVERIFIED:
                rule_on(SHELL, company.id, {"verified": False})
            case RemovalKind.RETENTION_SET:
                set_retention(to_change(company), None, facts["days"])
            case RemovalKind.KEY_REVOKED:
                revoke_keys(ApiKey.id == subject_id, None)
            case RemovalKind.WEBHOOK_STOPPED if endpoint := db.session.get(Endpoint, subject_id):
                stop(endpoint, WhyOff.BY_HAND, None)
            case RemovalKind.WEBHOOK_ROTATED if facts and (
                endpoint := db.session.get(Endpoint, subject_id)
            ):
                endpoint.secret_generation, endpoint.rotated_at = facts["generation"], None
            case RemovalKind.APP_DELETED if app := db.session.get(App, subject_id):
                end_app(app, None)
            case RemovalKind.APP_ROTATED if app := db.session.get(App, subject_id):
                app.secret_hash = bytes.fromhex(facts["secretHash"])
            case RemovalKind.CRM_DISCONNECTED if db.session.get(Connection, subject_id):
                end_connection(company.id, None)
            case RemovalKind.CRM_UNMATCHED if crm := connection_of(company.id, lock=True):
                end_match(crm, subject_id, None)
            case RemovalKind.JOIN_LINK_DELETED if link := db.session.get(JoinLink, subject_id):
                link.deleted_at = link.deleted_at or clock.now()

    def _change_member(self, held: Access, removal: Removal) -> None:
        """Narrows or ends the membership again.

        It also revokes what they accepted after the backup, which would let them back in.
        """
        company_id = held.company.id
        accepted = self._accepted.pop((company_id, held.user_id), [])
        revoke_all(company_id, is_one_of(Invitation.id, accepted), None, Cause.RESTORED)
        end_records(
            lock_records(is_one_of(StaffRecord.id, accepted), IS_LISTED), StaffStatus.REMOVED, None
        )
        membership = find_membership(company_id, held.user_id)
        if membership is None or membership.status is not MembershipStatus.ACTIVE:
            return
        if removal.facts["status"] != MembershipStatus.ACTIVE:
            end_membership_of(held, None, Cause.REMOVED, keep_sent=True)
            return
        role_ids, limit = {*map(UUID, removal.facts["roleIds"])}, removal.facts["managesOfficeIds"]
        with changing_access(held.company, [held.user_id], None, Cause.ROLES_SET):
            end_assignments(company_id, [held.user_id], held.role_ids - role_ids)
            assign_roles(company_id, held.user_id, [id_ for id_ in role_ids if _active_role(id_)])
            offices = held.company.office_ids or ()
            membership.manages_office_ids = limit and sorted({*map(UUID, limit)} & {*offices})
        if removal.facts.get("paused"):
            paused_for = PausedFor(removal.facts.get("pausedFor") or PausedFor.A_MANAGERS_WORD)
            pause(held.company, held.user_id, paused_for, None, None)
        elif "paused" in removal.facts:
            resume(held.company, held.user_id, None)


def _change_person(removal: Removal) -> None:
    user = db.session.get(User, removal.subject_id)
    user = None if user is None or is_erased(user.phone_number) else user
    ids = [UUID(id_) for id_ in removal.facts["ids"]]
    has_a_phone = "sealedPhone" in removal.facts  # not if it was erased before it was recorded
    match removal.kind:
        case PersonChange.ERASED:
            _erase(user, removal.facts["sealedPhones"])
        case PersonChange.ERASED_IN_A_COMPANY if db.session.get(Company, ids[0]):
            _erase_in(ids[0], user, removal.facts["sealedPhones"])
        case PersonChange.CONSENT_WITHDRAWN if user:
            withdraw_from(lock_user(user.id).id, ids, datetime.fromisoformat(removal.facts["at"]))
        case PersonChange.PHONE_CHANGED if user and has_a_phone:
            set_phone(user.id, _phone_in(removal), None)
        case PersonChange.MERGED if user and not user.is_gone and db.session.get(User, ids[0]):
            merge_accounts(ids[0], user.id)
        case PersonChange.PASSKEYS_REMOVED:
            remove_passkeys(removal.subject_id, Passkey.id.in_(ids))
        case PersonChange.OPERATOR_REMOVED if user:
            user.is_operator = False
        case PersonChange.OPERATOR_KEY_REVOKED:
            key = update(OperatorKey).where(OperatorKey.id == removal.subject_id)
            db.session.execute(key.values(revoked_at=clock.now()))
        case PersonChange.STOPPED if has_a_phone and _is_open(ids[0]):
            begin_stop(_phone_in(removal), ids[0], Reason.OPTED_OUT)
        case PersonChange.STOP_LIFTED if has_a_phone:
            end_stop(_phone_in(removal), ids[0])


def _erase(user: User | None, sealed_phones: list[str]) -> None:
    """Erases the person again: by account, and by numbers that no account in the backup holds."""
    phones = [phone for phone in map(unseal_phone, sealed_phones) if phone]
    if sealed_phones and not (user or phones):
        raise SealedUnderAnotherKey
    if user:
        known = {period.phone for period in phone_periods(user.phone_number, user.id)}
        phones = [phone for phone in phones if phone not in known]
        erase_person(user.phone_number)
    for phone in phones:
        if not find_user(phone):
            erase_person(phone)


def _erase_in(company_id: UUID, user: User | None, sealed_phones: list[str]) -> None:
    phones = {phone for phone in map(unseal_phone, sealed_phones) if phone}
    if sealed_phones and not phones:
        raise SealedUnderAnotherKey
    known = {period.phone for period in phone_periods(user.phone_number, user.id)} if user else ()
    if user and not phones.intersection(known):  # they took the number after the backup
        erase_in_company(company_id, user.phone_number, user)
    for phone in phones:
        erase_in_company(company_id, phone, user if phone in known else None)


def _narrow_role(
    company: CompanyInfo, role: Role, permissions: list[str], hiring_only: bool
) -> None:
    kept = [permission for permission in role.permissions if permission in permissions]
    request = RoleRequest.read(
        {"name": role.name, "permissions": kept, "hiringOnly": hiring_only or None}
    )
    change_role(company, role, request, None, within_their_office=False)


def _active_role(role_id: UUID) -> Role | None:
    role = db.session.get(Role, role_id)
    return role if role and role.status is RoleStatus.ACTIVE else None


def _is_open(company_id: UUID) -> bool:
    company = db.session.get(Company, company_id, populate_existing=True)
    return company is not None and not company.is_closed


def _phone_in(removal: Removal) -> str:
    if phone := unseal_phone(removal.facts["sealedPhone"]):
        return phone
    raise SealedUnderAnotherKey
