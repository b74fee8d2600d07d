"""All of a company's data as a zip of JSON Lines, made while it is sent."""

import zipfile
from collections.abc import Iterator
from io import BytesIO
from typing import Any

import pydantic_core
from pydantic.alias_generators import to_camel
from sqlalchemy import select, tuple_

from portal.companies.access import Actor
from portal.companies.access_checks import authorize_owner
from portal.companies.changing import record_about
from portal.companies.events import Cause
from portal.companies.profile.logos import find_logo
from portal.core.db.retention import Export
from portal.core.db.session import db, transaction
from portal.paperwork.publishing import get_version
from portal.paperwork.queries import all_versions
from portal.retention.tables import every_table

ROWS_AT_A_TIME = 2000


class _Pipe(BytesIO):
    """Takes a zip's bytes as they come. It cannot seek, so each size follows its data."""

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
    """Streams the company's data. Outside a transaction, so a long file holds no connection."""
    with transaction():
        access = authorize_owner(actor)
        logo = find_logo(actor.company_id, access.company.logo_key or "")
        version_ids = [version.id for version, _ in all_versions(actor.company_id)]
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        if logo:
            archive.writestr("logo.webp", logo)
        for version_id in version_ids:  # each as it was hashed
            with transaction():
                version = get_version(actor, version_id)
            archive.writestr(f"documents/{version.file_name}", version.content)
            yield pipe.take()
        for model, file in [(each.model, each.export) for each in every_table() if each.export]:
            with archive.open(f"{file.name}.jsonl", "w", force_zip64=True) as member:
                for lines in _lines(actor, model, file):
                    member.write(lines)
                    yield pipe.take()
    yield pipe.take()


def _lines(actor: Actor, model: Any, file: Export) -> Iterator[bytes]:
    columns = (getattr(model, name) for name in file.columns.split())
    order = [getattr(model, name) for name in file.order.split()]
    theirs = (
        file.rows_of(actor.company_id) if file.rows_of else model.company_id == actor.company_id
    )
    query = select(*columns, *file.more).where(theirs).order_by(*order).limit(ROWS_AT_A_TIME)
    keys, rest = [to_camel(name) for name in query.selected_columns.keys()], query  # noqa: SIM118
    while True:
        with transaction():
            authorize_owner(actor)
            rows = db.session.execute(rest).all()
        yield b"".join(pydantic_core.to_json(dict(zip(keys, r, strict=True))) + b"\n" for r in rows)
        if len(rows) < ROWS_AT_A_TIME:
            return
        rest = query.where(tuple_(*order) > tuple(getattr(rows[-1], c.key) for c in order))
