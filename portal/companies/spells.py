"""Who was in which office when. For the report: a membership keeps only its latest opening."""

import enum
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple
from uuid import UUID, uuid4

from sqlalchemy import Index, update
from sqlalchemy.orm import Mapped, mapped_column

from portal.companies.models import Membership
from portal.core import clock
from portal.core.database import Model, db, is_one_of, references


class Source(enum.StrEnum):
    FORM = "Form"
    LIST = "List"
    JOIN_LINK = "JoinLink"
    API = "Api"
    UNKNOWN = "Unknown"  # with no invitation, or from before this was recorded


class CameBy(NamedTuple):
    recruiter_id: UUID | None = None  # a member, or a company's key
    source: Source = Source.UNKNOWN


class Spell(Model):
    """A move ends one and begins another, and is neither leaving nor joining."""

    __tablename__ = "team_spells"
    __table_args__ = (
        Index(  # with all that the report reads
            None,
            *("company_id", "began_at", "id"),
            postgresql_include=[
                *("ended_at", "is_joining", "is_leaving"),
                *("office_id", "recruiter_id", "source"),
            ],
        ),
        Index(
            "ux_team_spells_open", "membership_id", unique=True, postgresql_where="ended_at IS NULL"
        ),
    )

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    company_id: Mapped[UUID]
    membership_id: Mapped[UUID] = mapped_column(references("agent_memberships"))
    office_id: Mapped[UUID | None]
    recruiter_id: Mapped[UUID | None]
    source: Mapped[Source]
    began_at: Mapped[datetime]
    is_joining: Mapped[bool]
    ended_at: Mapped[datetime | None]
    is_leaving: Mapped[bool] = mapped_column(server_default="false")


def begin_spell(membership: Membership, came_by: CameBy, *, is_joining: bool = True) -> None:
    db.session.flush()  # the membership may be new
    db.session.add(
        Spell(
            company_id=membership.company_id,
            membership_id=membership.id,
            office_id=membership.office_id,
            began_at=clock.now(),
            is_joining=is_joining,
            **came_by._asdict(),
        )
    )


def end_spells(membership_ids: Collection[UUID], *, is_leaving: bool = True) -> list[CameBy]:
    ended = (
        update(Spell)
        .where(is_one_of(Spell.membership_id, membership_ids), Spell.ended_at.is_(None))
        .values(ended_at=clock.now(), is_leaving=is_leaving)
        .returning(Spell.recruiter_id, Spell.source)
    )
    return [CameBy(*row) for row in db.session.execute(ended)]


def move(membership: Membership, office_id: UUID | None) -> None:
    if office_id != membership.office_id:
        membership.office_id = office_id
        for came_by in end_spells([membership.id], is_leaving=False):
            begin_spell(membership, came_by, is_joining=False)
