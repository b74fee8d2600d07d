"""Who has sent a company's invitations: members, and the company's keys."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from sqlalchemy import Integer, Select, any_, func, literal_column, select

from portal.companies.access import Access
from portal.companies.api_keys import ApiKey, keys_by_id, live_keys
from portal.companies.built_once import built_once
from portal.companies.members.queries import names_in_company, select_names
from portal.companies.models import Membership
from portal.core.db.session import db, is_one_of
from portal.invitations.models import Invitation
from portal.invitations.reading.filters import invitations_seen_by

Recruiter = ApiKey | tuple[str | None, str]  # a key, or a name and a phone

_ONE = literal_column("1", Integer)  # as a parameter, it would rule out a prepared plan


def senders_of(access: Access) -> list[UUID]:
    return list(db.session.scalars(_senders(access)))


def all_recruiters(access: Access) -> dict[UUID, Recruiter]:
    """Whoever has sent any, and those of their keys that are the company's."""
    senders = {user_id: (name, phone) for user_id, name, phone in _senders_names(access)}
    keys = {key.id: key for key in live_keys(access) if key.scopes and key.user_id in senders}
    if keys and access.is_limited:  # a hook's name may tell of another office
        used = select(Invitation.company_key_id).where(
            invitations_seen_by(access),
            is_one_of(Invitation.invited_by_user_id, {key.user_id for key in keys.values()}),
        )
        keys = {id_: keys[id_] for id_ in db.session.scalars(used.distinct()) if id_ in keys}
    return {**senders, **keys}


def recruiters_by_id(access: Access, ids: Collection[UUID]) -> dict[UUID, Recruiter]:
    keys = {id_: key for id_, key in keys_by_id(ids).items() if key.company_id == access.company.id}
    return {**names_in_company(access, ids), **keys}


@built_once
def _senders_names(access: Access) -> Select[*tuple[Any, ...]]:
    has_sent = Membership.user_id == any_(func.array(_senders(access).scalar_subquery()))
    return select_names(access, has_sent).execution_options(prepare=True)


def _senders(access: Access) -> Select[UUID]:
    """Selects each sender once, hopping along the index so as not to read the whole past."""
    sender = Invitation.invited_by_user_id
    first = select(sender).where(invitations_seen_by(access)).order_by(sender).limit(_ONE)
    found = select(first.scalar_subquery().label("id")).cte(recursive=True)
    following = first.where(sender > found.c.id).scalar_subquery()
    found = found.union_all(select(following).select_from(found).where(found.c.id.is_not(None)))
    return select(found.c.id).where(found.c.id.is_not(None))
