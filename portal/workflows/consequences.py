"""What a change of access brings with it, read from the events of the change itself.

A page rehearses the real action to list them, so the list cannot drift from the rules.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from uuid import UUID

from portal.companies.access import Actor, access_of, get_company
from portal.companies.api_keys import keys_without_the_feed, live_keys
from portal.companies.events import Cause, IntegrationChanged, MembershipChanged, UserAccessChanged
from portal.core.database import rehearsal
from portal.core.events import Change, watching_changes
from portal.invitations.events import InvitationChanged
from portal.invitations.queries import views_for


@dataclass(frozen=True)
class Consequences:
    people: int = 0  # whose access changes
    invitation_ids: tuple[UUID, ...] = ()  # revoked
    keys: tuple[str, ...] = ()  # revoked, by name
    keys_off_the_feed: tuple[str, ...] = ()
    keys_that_stay: tuple[str, ...] = ()  # the company's, whose secrets the leaver has seen
    webhooks: tuple[str, ...] = ()  # turned off, by host
    own_permissions: tuple[str, ...] = ()  # lost by whoever makes the change
    own_ownership: bool = False  # likewise
    memberships: tuple[int, ...] = ()  # ended, by version: one opened again is another

    @property
    def are_grave(self) -> bool:
        return self != Consequences(people=self.people)

    @property
    def digest(self) -> str:
        return hashlib.blake2s(repr(self).encode(), digest_size=12).hexdigest()


def carry_out(actor: Actor, action: Callable[[], object]) -> Consequences:
    company = get_company(actor.company_id)
    before = access_of(actor.user_id, company)
    were_off = {key.id for key in keys_without_the_feed(before)}
    with watching_changes() as changes:
        action()
    after = access_of(actor.user_id, company)
    revoked = {c.subject_id for c in changes if isinstance(c.payload, InvitationChanged)}
    if before.is_limited:
        revoked &= views_for(before, revoked).keys()
    leavers = {c.payload.user_id for c in changes if isinstance(c.payload, MembershipChanged)}
    return Consequences(
        people=sum(isinstance(change.payload, UserAccessChanged) for change in changes),
        invitation_ids=tuple(sorted(revoked)),
        keys=_integrations(changes, Cause.KEY_REVOKED),
        keys_off_the_feed=tuple(
            key.name for key in keys_without_the_feed(after) if key.id not in were_off
        ),
        keys_that_stay=tuple(
            key.name for key in live_keys(after) if key.user_id in leavers and not key.is_expired
        )
        if leavers
        else (),
        webhooks=_integrations(changes, Cause.WEBHOOK_OFF),
        memberships=tuple(
            c.payload.version for c in changes if isinstance(c.payload, MembershipChanged)
        ),
        own_permissions=tuple(sorted(before.permissions - after.permissions)),
        own_ownership=before.is_owner and not after.is_owner,
    )


def rehearse(actor: Actor, action: Callable[[], object]) -> Consequences:
    """Changes nothing, and refuses what the action would refuse."""
    with rehearsal():
        return carry_out(actor, action)


def _integrations(changes: list[Change], cause: Cause) -> tuple[str, ...]:
    payloads = (change.payload for change in changes if change.cause == cause)
    return tuple(sorted(p.name for p in payloads if isinstance(p, IntegrationChanged)))
