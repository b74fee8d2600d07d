"""All of a company's data as a zip of JSON Lines, made while it is sent."""

import zipfile
from collections.abc import Iterator
from io import BytesIO
from typing import Any, NamedTuple

import pydantic_core
from pydantic.alias_generators import to_camel
from sqlalchemy import ColumnElement, select, tuple_

from portal.accounts.users import User
from portal.apps.models import App
from portal.companies.access import Access, Actor, authorize_owner
from portal.companies.api_keys import ApiKey
from portal.companies.changing import record_about
from portal.companies.events import Cause
from portal.companies.logos import find_logo
from portal.companies.members import NAME_IN_TEAM, members_seen_by
from portal.companies.models import Company, Membership, Office, Role, RoleAssignment, RoleKind
from portal.companies.profile import PROFILE_FIELDS
from portal.companies.spells import Spell
from portal.core.database import db, transaction
from portal.core.events import Event
from portal.integrations.webhooks.models import Endpoint
from portal.invitations.model import Invitation
from portal.invitations.notes import Note
from portal.invitations.queries import invitations_seen_by
from portal.joining.models import JoinLink, JoinRequest
from portal.notifications.messages import Message
from portal.notifications.stops import OptOut

ROWS_AT_A_TIME = 2000


class _File(NamedTuple):
    """It names the columns that it allows, so a new one does not leave by itself."""

    model: Any
    theirs: ColumnElement[bool]
    columns: str
    order: str = "id"  # unique, and the order of an index where the table is long
    more: tuple[ColumnElement[Any], ...] = ()


class _Pipe(BytesIO):
    """A zip that cannot seek writes each size after its data, so nothing need be kept."""

    def tell(self) -> int:
        raise OSError

    def take(self) -> bytes:
        written = self.getvalue()
        self.seek(0)
        self.truncate()
        return written


def note_export(actor: Actor) -> None:
    record_about(authorize_owner(actor).company, actor.user_id, Cause.EXPORTED)


def export_company(actor: Actor) -> Iterator[bytes]:
    """Outside a transaction, so that a slow download holds no connection."""
    with transaction():
        access = authorize_owner(actor)
        logo = find_logo(actor.company_id, access.company.logo_key or "")
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        if logo:
            archive.writestr("logo.webp", logo)
        for name, file in _files(access).items():
            with archive.open(f"{name}.jsonl", "w", force_zip64=True) as member:
                for lines in _lines(actor, file):
                    member.write(lines)
                    yield pipe.take()
    yield pipe.take()


def _files(access: Access) -> dict[str, _File]:
    id_ = access.company.id
    name = select(NAME_IN_TEAM).where(User.id == Membership.user_id).correlate(Membership)
    return {
        "company": _File(
            Company,
            Company.id == id_,
            f"id name type status time_zone reminds created_at {' '.join(PROFILE_FIELDS)}",
            more=(Company.is_verified.label("verified"),),
        ),
        "roles": _File(
            Role,
            (Role.company_id == id_) | (Role.kind == RoleKind.SYSTEM),
            "id code name status permissions created_at",
        ),
        "members": _File(
            Membership,
            members_seen_by(access),
            "id user_id status invitation_id external_id office_id manages_office_ids "
            "joined_at ended_at end_cause end_reason",
            "joined_at id",
            (
                name.label("name"),
                Membership.known_phone.label("phone_number"),
                Membership.custom_data.label("metadata"),
            ),
        ),
        "role-assignments": _File(
            RoleAssignment,
            RoleAssignment.company_id == id_,
            "id user_id role_id created_at ended_at",
        ),
        "invitations": _File(
            Invitation,
            invitations_seen_by(access),
            "id phone_number invitee_name external_id target_role_id status invited_by_user_id "
            "accepted_by_user_id created_at expires_at accepted_at declined_at revoked_at "
            "message locale redirect_url send_sms company_key_id office_id manages_office_ids "
            "source",
            "created_at id",
            (Invitation.custom_data.label("metadata"),),
        ),
        "notes": _File(Note, Note.company_id == id_, "id invitation_id author_id text created_at"),
        "offices": _File(Office, Office.company_id == id_, "id name created_at archived_at"),
        "office-history": _File(
            Spell,
            Spell.company_id == id_,
            "id membership_id office_id recruiter_id source began_at is_joining "
            "ended_at is_leaving",
            "began_at id",
        ),
        "join-links": _File(
            JoinLink,
            JoinLink.company_id == id_,
            "id name target_role_id office_id max_requests created_at expires_at deleted_at",
        ),
        "join-requests": _File(
            JoinRequest,
            JoinRequest.company_id == id_,
            "id join_link_id office_id name phone_number status invitation_id created_at",
            "created_at id",
        ),
        "sms": _File(
            Message,
            Message.company_id == id_,
            "id invitation_id kind status reason parts created_at sent_at",
            "status invitation_id id",  # so one whose status moves on meanwhile may come twice
        ),
        "sms-stops": _File(
            OptOut, OptOut.company_id == id_, "phone_number reason created_at", "phone_number"
        ),
        "events": _File(
            Event,
            Event.company_id == id_,
            "event_id type subject_id actor_id api_key_id cause payload created_at",
            "created_at event_id",
        ),
        "api-keys": _File(
            ApiKey,
            ApiKey.company_id == id_,
            "id name user_id scopes created_at expires_at last_used_at revoked_at",
        ),
        "apps": _File(
            App,
            App.company_id == id_,
            "id name redirect_uris home_url backchannel_logout_uri created_at deleted_at",
        ),
        "webhooks": _File(
            Endpoint, Endpoint.company_id == id_, "id url event_types why_off created_at"
        ),
    }


def _lines(actor: Actor, file: _File) -> Iterator[bytes]:
    columns = (getattr(file.model, name) for name in file.columns.split())
    order = [getattr(file.model, name) for name in file.order.split()]
    query = select(*columns, *file.more).where(file.theirs).order_by(*order).limit(ROWS_AT_A_TIME)
    keys, rest = [to_camel(name) for name in query.selected_columns.keys()], query  # noqa: SIM118
    while True:
        with transaction():
            authorize_owner(actor)
            rows = db.session.execute(rest).all()
        yield b"".join(pydantic_core.to_json(dict(zip(keys, r, strict=True))) + b"\n" for r in rows)
        if len(rows) < ROWS_AT_A_TIME:
            return
        rest = query.where(tuple_(*order) > tuple(getattr(rows[-1], c.key) for c in order))
