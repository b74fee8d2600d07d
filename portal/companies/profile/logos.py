"""A company's logo. Only the portal's own re-encoding of it is ever stored or served."""

import hashlib
from uuid import UUID

from sqlalchemy import delete, select
from sqlalchemy.orm import Mapped, mapped_column

from portal.companies.access import Actor
from portal.companies.access_checks import authorize_owner
from portal.companies.changing import record_change, to_change
from portal.companies.events import Cause
from portal.companies.locks import Lock
from portal.companies.models import Company, CompanyInfo
from portal.core.db.session import Model, db, references


class Logo(Model):
    __tablename__ = "company_logos"

    company_id: Mapped[UUID] = mapped_column(references("companies"), primary_key=True)
    image: Mapped[bytes]


def set_logo(actor: Actor, image: bytes | None) -> None:
    company = to_change(authorize_owner(actor, Lock.EXCLUSIVE).company)
    key = hashlib.blake2s(image, digest_size=8).hexdigest() if image else None
    if key == company.logo_key:
        return
    db.session.execute(delete(Logo).where(Logo.company_id == company.id))
    if image:
        db.session.add(Logo(company_id=company.id, image=image))
    company.logo_key = key
    record_change(company, actor.user_id, Cause.PROFILE_EDITED, edited=["logo"])


def find_logo(company_id: UUID, key: str) -> bytes | None:
    query = select(Logo.image).join(Company)
    return db.session.scalar(query.where(Company.id == company_id, Company.logo_key == key))


def logo_path(company: CompanyInfo) -> str | None:
    return company.logo_key and f"/logos/{company.id}/{company.logo_key}.webp"
