"""Takes many invitations through one transition, and stores them in one statement."""

from sqlalchemy import Select, text
from sqlalchemy.orm.attributes import set_committed_value

from portal.core import prepared
from portal.core.database import db
from portal.invitations.model import Invitation

_INVITATIONS = prepared.Columns(Invitation)
_CHANGED = ("status", "revoked_at", "updated_at", "updated_by_user_id", "version")
# Not prepared: a plan made while the table is small would go on reading all of it.
_STORE = text(f"""
UPDATE identity.company_invitations AS stored
SET ({", ".join(_CHANGED)}) = ({", ".join(f"new.{name}" for name in _CHANGED)})
FROM json_populate_recordset(NULL::identity.company_invitations, CAST(:rows AS json)) AS new
WHERE stored.id = new.id
""")


def copies_of(query: Select[Invitation]) -> list[Invitation]:
    """Outside the session, which would write them one statement each."""
    db.session.flush()
    found = db.session.execute(query.with_only_columns(Invitation.__table__))
    return [_INVITATIONS.copy_of(row) for row in found]


def store(copies: list[Invitation]) -> None:
    if not copies:
        return
    rows = [{name: getattr(copy, name) for name in ("id", *_CHANGED)} for copy in copies]
    db.session.execute(_STORE, {"rows": prepared.as_json(rows)})
    for row in rows:
        if loaded := db.session.identity_map.get(db.session.identity_key(Invitation, row["id"])):
            for name in _CHANGED:
                set_committed_value(loaded, name, row[name])
