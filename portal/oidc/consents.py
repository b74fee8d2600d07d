"""What a person has let an app know."""

from collections.abc import Collection
from uuid import UUID

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.dialects.postgresql import insert

from portal.companies.models import Company
from portal.core import clock
from portal.core.db.session import db, is_one_of
from portal.oidc.grants import end_void_grants
from portal.oidc.models import App, Consent


def find_consent(user_id: UUID, app_id: UUID) -> Consent | None:
    return db.session.get(Consent, (user_id, app_id), populate_existing=True)


def give_consent(user_id: UUID, app_id: UUID, scopes: list[str]) -> None:
    """Adds the scopes to those given before, which earlier sign-ins still use."""
    earlier = find_consent(user_id, app_id)
    given = {
        "scopes": sorted({*scopes, *(earlier.scopes if earlier else ())}),
        "given_at": clock.now(),
    }
    row = insert(Consent).values(user_id=user_id, app_id=app_id, **given)
    db.session.execute(row.on_conflict_do_update("pk_app_consents", set_=given))


def withdraw_consent(user_id: UUID, app_id: UUID) -> None:
    db.session.execute(delete(Consent).where(Consent.user_id == user_id, Consent.app_id == app_id))
    end_void_grants(user_ids=[user_id])


def forget_consents(company_id: UUID, user_ids: Collection[UUID] | None = None) -> None:
    """Deletes some members' consents, or a whole company's, so whoever returns is asked again."""
    which: list[ColumnElement[bool]] = [
        Consent.app_id.in_(select(App.id).where(App.company_id == company_id))
    ]
    which += [] if user_ids is None else [is_one_of(Consent.user_id, user_ids)]
    db.session.execute(delete(Consent).where(*which))
    end_void_grants(company_id=company_id, user_ids=user_ids)


def consents_of(user_id: UUID) -> list[tuple[Consent, App, Company]]:
    query = (
        select(Consent, App, Company)
        .join_from(Consent, App)
        .join(Company, Company.id == App.company_id)
        .where(Consent.user_id == user_id, App.deleted_at.is_(None))
    )
    return list(db.session.execute(query.order_by(Consent.given_at)))
