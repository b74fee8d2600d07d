"""Gives the two system roles the ids that the settings ask for, while that is still possible."""

from sqlalchemy import select, update
from sqlalchemy.exc import IntegrityError

from portal.companies.models import AGENT_CODE, OWNER_CODE, Role, RoleKind
from portal.core.db.session import db, transaction
from portal.settings import ENV_PREFIX, SettingsError, current_settings

_SETTINGS = {AGENT_CODE: "agent_role_id", OWNER_CODE: "owner_role_id"}


def take_system_role_ids() -> None:
    """Refuses to go on with other ids than the stored ones once anything refers to the role."""
    settings = current_settings()
    with transaction():
        stored = db.session.execute(select(Role.code, Role.id).where(Role.kind == RoleKind.SYSTEM))
        for code, stored_id in stored.all():
            name = _SETTINGS[code]
            if (wanted_id := getattr(settings, name)) == stored_id:
                continue
            refusal = f"{ENV_PREFIX}{name.upper()} must be {stored_id} in this installation"
            if name not in settings.model_fields_set:  # forgotten, and no wish to change it back
                raise SettingsError(refusal)
            try:
                db.session.execute(update(Role).where(Role.id == stored_id).values(id=wanted_id))
            except IntegrityError:
                raise SettingsError(f"{refusal}: that role or the new id is in use") from None
