"""A call to a hook invites only someone against whom the form would say nothing. Others wait."""

from collections.abc import Mapping
from datetime import timedelta
from uuid import UUID

from sqlalchemy import exists, select

from portal.chasing.warnings import holders_in_doubt, warnings_about
from portal.companies.access import Access, KeyActor
from portal.companies.access_checks import authorize
from portal.companies.api_keys import HOOK_SCOPE, KeyInUse, use_key
from portal.companies.locks import Lock
from portal.companies.members.history import Source
from portal.companies.models import Permission
from portal.companies.queries import phones_of_members
from portal.core import clock
from portal.core.db.quotas import DailyQuota
from portal.core.db.session import db, transaction
from portal.core.documents import MAX_NAME_LENGTH
from portal.core.errors import (
    ConcurrencyConflict,
    Forbidden,
    InvalidInput,
    RateLimited,
    Refusal,
    Unauthorized,
)
from portal.core.phones import is_foreign
from portal.inbound_hooks.fields import Lead, phones_in, read_lead, value_of
from portal.inbound_hooks.hooks import HookNotFound, require_a_strangers_role
from portal.inbound_hooks.models import Hook, HookCall, Outcome, WhyWaiting
from portal.inbound_hooks.waiting import IS_WAITING
from portal.invitations.corrections import latest_invitations
from portal.invitations.errors import DuplicateInvitation
from portal.invitations.inviting.creating import InviteRequest, invite_each
from portal.invitations.inviting.preview import seen_live_to
from portal.invitations.inviting.quota import quota_of, spend_from
from portal.invitations.models import Invitation, Status, has_status

CALLS_PER_INVITE, SPARE_CALLS = 5, 100  # a day, whatever comes of them

_REPEAT_WITHIN = timedelta(days=1)
_TILDAS_TEST = {"test": "test"}


def key_of_hook(secret: str) -> KeyInUse:
    try:
        key = use_key(secret)
    except (Unauthorized, Forbidden):
        raise HookNotFound from None
    if key.scopes != [HOOK_SCOPE]:
        raise HookNotFound
    return key


def receive(actor: KeyActor, fields: Mapping[str, str] | InvalidInput) -> UUID | None:
    """Gives the invitation's id, if there is one. Call it outside a transaction.

    It commits the call before it refuses a bad body, a bad phone or a spent limit.
    """
    with transaction():
        access = authorize(actor, Permission.MANAGE_USERS, Lock.SHARED)
        access.company.require_open_to_agents()
        one_at_a_time = {"key_share": True, "of": Hook}
        hook = db.session.get_one(Hook, actor.key_id, with_for_update=one_at_a_time)
        _count_call(access, hook)
        call = HookCall(hook_id=hook.id, company_id=hook.company_id, created_at=clock.now())
        refusal: Refusal | None
        if isinstance(fields, InvalidInput):
            call.fields, call.phones, call.outcome, refusal = {}, [], Outcome.GARBLED, fields
        else:
            call.fields, call.phones = dict(fields), phones_in(fields)
            refusal = _deal_with(call, access, hook)
        db.session.add(call)
    if refusal:
        raise refusal
    return call.invitation_id


def invites_today(access: Access, hook: Hook) -> DailyQuota:
    zone = quota_of(access.company).zone
    return DailyQuota(f"hook invitations:{hook.id}", hook.invites_per_day, zone)


def _count_call(access: Access, hook: Hook) -> None:
    most = CALLS_PER_INVITE * hook.invites_per_day + SPARE_CALLS
    calls = DailyQuota(f"hook calls:{hook.id}", most, quota_of(access.company).zone)
    if not calls.take(1):
        raise RateLimited(calls.resets_at - clock.now())


def _deal_with(call: HookCall, access: Access, hook: Hook) -> Refusal | None:
    """Fills in the call's outcome, and gives what to refuse the sender with."""
    try:
        lead = read_lead(call.fields, hook.field_names)
    except InvalidInput as no_phone:
        if call.fields.items() >= _TILDAS_TEST.items():  # which must get 200
            call.outcome = Outcome.TEST
            return None
        if value_of("phone", call.fields, hook.field_names):  # a manager may make it out
            call.name = value_of("name", call.fields, hook.field_names)[:MAX_NAME_LENGTH] or None
            _leave_waiting(call, WhyWaiting.BAD_PHONE)
        else:
            call.outcome = Outcome.NO_PHONE
        return no_phone
    call.phone_number, call.name, _, call.external_id = lead
    if earlier_id := _answered_before(hook, lead):
        call.outcome, call.invitation_id = Outcome.REPEAT, earlier_id
    elif live := seen_live_to(access, [lead.phone_number]):
        call.outcome, call.invitation_id = Outcome.DUPLICATE, live[0].id
    elif phones_of_members(access, [lead.phone_number]):
        call.outcome = Outcome.MEMBER
    elif why := _needs_a_manager(access, lead):
        _leave_waiting(call, why)
    else:
        return _invite(call, access, hook, lead)
    return None


def _answered_before(hook: Hook, lead: Lead) -> UUID | None:
    """The invitation that this lead got within a day or, if it has an id, until that expires."""
    still_counts = HookCall.created_at > clock.now() - _REPEAT_WITHIN
    if lead.external_id:
        still_counts |= (HookCall.external_id == lead.external_id) & ~has_status(Status.EXPIRED)
    earlier = (
        select(Invitation.id)
        .join(HookCall, HookCall.invitation_id == Invitation.id)
        .where(HookCall.hook_id == hook.id, HookCall.phone_number == lead.phone_number)
        .where(HookCall.outcome != Outcome.REPEAT, still_counts)
    )
    return db.session.scalar(earlier.order_by(HookCall.created_at.desc()).limit(1))


def _needs_a_manager(access: Access, lead: Lead) -> WhyWaiting | None:
    phone = lead.phone_number
    if warnings_about(access, [phone]) or holders_in_doubt(access, {phone: lead.name}):
        return WhyWaiting.WARNED
    last = latest_invitations(access.in_every_office, [phone]).get(phone)
    if last and last.status is Status.REVOKED:  # a robot must not undo a manager's no
        return WhyWaiting.REVOKED
    theirs = select(HookCall).filter_by(company_id=access.company.id, phone_number=phone)
    if db.session.scalar(theirs.filter_by(outcome=Outcome.PASSED_OVER).limit(1)):
        return WhyWaiting.PASSED_OVER
    return WhyWaiting.FOREIGN if is_foreign(phone) else None


def _invite(call: HookCall, access: Access, hook: Hook, lead: Lead) -> Refusal | None:
    request = InviteRequest.model_construct(
        phone_number=lead.phone_number,
        invitee_name=lead.name,
        external_id=lead.external_id,
        # Not the member's e-mail: anyone can type their own beside someone else's phone.
        metadata={"email": lead.email} if lead.email else None,
        target_role_id=hook.target_role_id,
        office_id=hook.office_id,
    )
    try:
        with transaction():
            require_a_strangers_role(access, hook.target_role_id)
            spend_from(invites_today(access, hook), 1)
            (invited,) = invite_each(access, [request], Source.INBOUND_HOOK)
            if isinstance(invited, Refusal):
                raise invited
        call.outcome, call.invitation_id = Outcome.INVITED, invited.id
    except DuplicateInvitation as duplicate:  # made a moment ago
        call.outcome, call.invitation_id = Outcome.DUPLICATE, duplicate.invitation_id
    except RateLimited as spent:
        _leave_waiting(call, WhyWaiting.LIMIT)
        return spent
    except ConcurrencyConflict:
        raise
    except Refusal:
        _leave_waiting(call, WhyWaiting.TERMS)
    return None


def _leave_waiting(call: HookCall, why: WhyWaiting) -> None:
    phone = call.phone_number
    same = HookCall.phone_number == phone if phone else HookCall.fields == call.fields
    same &= HookCall.hook_id == call.hook_id
    is_there_already = db.session.scalar(select(exists(select(HookCall).where(same, IS_WAITING))))
    call.outcome, call.why_waiting = Outcome.REPEAT if is_there_already else Outcome.WAITING, why
