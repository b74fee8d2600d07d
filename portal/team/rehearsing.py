"""What a change of access brings with it, read from the events of the change itself.

A page rehearses the real action to list them, so the list cannot drift from the rules.
"""

import hashlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from uuid import UUID

from portal.companies.access import Access, Actor, rights_gained
from portal.companies.access_checks import access_of
from portal.companies.api_keys import keys_without_the_feed, live_keys
from portal.companies.events import Cause, IntegrationChanged, MembershipChanged
from portal.companies.locks import get_company
from portal.core.db.session import rehearsal
from portal.core.events.log import Change, watching_changes
from portal.invitations.events import InvitationChanged
from portal.invitations.models import Status
from portal.invitations.reading.queries import visible_views
from portal.team.access_rules import AccessChange, user_ids_in, watching_access


@dataclass(frozen=True)
class Gains:
    """Who gets more than they had, which is never done without a question (rule 14)."""

    user_ids: tuple[UUID, ...] = ()
    owners: int = 0
    permissions: tuple[tuple[str, int], ...] = ()  # each with how many get it
    reaches: tuple[tuple[tuple[UUID, ...] | None, int], ...] = ()  # None: the whole company

    @classmethod
    def among(cls, changes: list[AccessChange]) -> "Gains":
        owners = user_ids_in(c for c in changes if c.new.is_owner and not c.old.is_owner)
        gainers, permissions = {*owners}, Counter[str]()
        reaches = Counter[tuple[UUID, ...] | None]()
        for old, new, user_ids in sorted(changes, key=lambda change: min(change.user_ids)):
            if new.is_owner:
                continue
            if gained := rights_gained(old, new):
                permissions.update(dict.fromkeys(gained, len(user_ids)))
                gainers.update(user_ids)
            if _reaches_further(old, new):
                reach = None if new.office_ids is None else tuple(sorted(new.office_ids))
                reaches[reach] += len(user_ids)
                gainers.update(user_ids)
        return cls(
            tuple(sorted(gainers)),
            len(owners),
            tuple(sorted(permissions.items())),
            tuple(reaches.most_common()),
        )


@dataclass(frozen=True)
class Consequences:
    people: int = 0  # whose roles, or whose roles' permissions, change
    invitation_ids: tuple[UUID, ...] = ()  # revoked
    keys: tuple[str, ...] = ()  # revoked, by name
    keys_off_the_feed: tuple[str, ...] = ()
    keys_that_stay: tuple[str, ...] = ()  # the company's, whose secrets the leaver has seen
    webhooks: tuple[str, ...] = ()  # turned off, by host
    own_permissions: tuple[str, ...] = ()  # lost by whoever makes the change
    own_ownership: bool = False  # likewise
    memberships: tuple[int, ...] = ()  # ended, by version: one opened again is another
    gains: Gains = Gains()

    @classmethod
    def of(cls, changes: list[Change]) -> "Consequences":
        """Reads the part that the events tell, whoever made the change."""
        payloads = [change.payload for change in changes]
        revoked = {
            p.id
            for p in payloads
            if isinstance(p, InvitationChanged) and p.status is Status.REVOKED
        }
        return cls(
            invitation_ids=tuple(sorted(revoked)),
            keys=_integrations(changes, Cause.KEY_REVOKED),
            webhooks=_integrations(changes, Cause.WEBHOOK_OFF),
            memberships=tuple(p.version for p in payloads if isinstance(p, MembershipChanged)),
        )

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
    with watching_changes() as changes, watching_access() as access_changes:
        action()
    after, told = access_of(actor.user_id, company), Consequences.of(changes)
    if before.is_limited:
        told = replace(
            told, invitation_ids=tuple(sorted(visible_views(before, told.invitation_ids)))
        )
    leavers = {c.payload.user_id for c in changes if isinstance(c.payload, MembershipChanged)}
    theirs = [key for key in live_keys(after) if key.user_id in leavers] if leavers else []
    return replace(
        told,
        people=len({*user_ids_in(access_changes)}),
        keys_off_the_feed=tuple(
            key.name for key in keys_without_the_feed(after) if key.id not in were_off
        ),
        keys_that_stay=tuple(key.name for key in theirs if not key.is_expired),
        own_permissions=tuple(sorted(rights_gained(after, before))),
        own_ownership=before.is_owner and not after.is_owner,
        gains=Gains.among(access_changes),
    )


def rehearse(actor: Actor, action: Callable[[], object]) -> Consequences:
    """Tries the action and undoes it. It refuses what the action would refuse."""
    with rehearsal():
        return carry_out(actor, action)


def _integrations(changes: list[Change], cause: Cause) -> tuple[str, ...]:
    payloads = (change.payload for change in changes if change.cause == cause)
    return tuple(sorted(p.name for p in payloads if isinstance(p, IntegrationChanged)))


def _reaches_further(old: Access, new: Access) -> bool:
    had_it = old.reads and old.hires >= new.hires and old.reaches(new.office_ids)
    return new.reads and not had_it
