"""Takes many invitations through one transition, and stores them in one statement."""

from sqlalchemy import Select
from sqlalchemy.orm.attributes import set_committed_value

from portal.core.database import db
from portal.core.statements import Columns, as_json, run
from portal.invitations.model import Invitation

_INVITATIONS = Columns(Invitation)
_CHANGED = ("status", "revoked_at", "updated_at", "updated_by_user_id", "version")
_STORE = f"""
UPDATE identity.company_invitations AS stored
SET ({", ".join(_CHANGED)}) = ({", ".join(f"new.{name}" for name in _CHANGED)})
FROM json_populate_recordset(NULL::identity.company_invitations, %(rows)s) AS new
WHERE stored.id = new.id
"""


def copies_of(query: Select[Invitation]) -> list[Invitation]:
    """Outside the session, which would write them one statement each."""
    db.session.flush()
    found = db.session.execute(query.with_only_columns(Invitation.__table__))
    return [_INVITATIONS.copy_of(row) for row in found]


def store(copies: list[Invitation]) -> None:
    if not copies:
        return
    rows = [{name: getattr(copy, name) for name in ("id", *_CHANGED)} for copy in copies]
    run(_STORE, rows=as_json(rows))
    for row in rows:
        if loaded := db.session.identity_map.get(db.session.identity_key(Invitation, row["id"])):
            for name in _CHANGED:
                set_committed_value(loaded, name, row[name])
