"""Loads and stores many invitations in one statement each, around a transition in Python."""

from collections.abc import Sequence

from sqlalchemy import Select
from sqlalchemy.orm.attributes import set_committed_value
from sqlalchemy.orm.util import identity_key

from portal.core.db.session import db
from portal.core.db.statements import Columns, as_json, run
from portal.invitations.models import Invitation, InvitationState

_INVITATIONS = Columns(Invitation, Invitation)
_STATE = tuple(InvitationState.__annotations__)
_CHANGED = ("status", "revoked_at", "updated_at", "updated_by_user_id", "version")
_STORED = ("id", *_CHANGED)
_STORE = f"""
UPDATE identity.company_invitations AS stored
SET ({", ".join(_CHANGED)}) = ({", ".join(f"new.{name}" for name in _CHANGED)})
FROM json_to_recordset(%(rows)s) AS new (
    id uuid, status text, revoked_at timestamptz,
    updated_at timestamptz, updated_by_user_id uuid, version bigint
)
WHERE stored.id = new.id
"""


def copies_of(query: Select[Invitation]) -> list[Invitation]:
    """Loads whole invitations to read, outside the session."""
    db.session.flush()
    found = db.session.execute(query.with_only_columns(Invitation.__table__))
    return [_INVITATIONS.copy_of(row) for row in found]


def states_of(query: Select[Invitation]) -> list[InvitationState]:
    """Loads states to change and `store`. The session would write them one statement each."""
    db.session.flush()
    columns = (Invitation.__table__.c[name] for name in _STATE)
    states = []
    for row in db.session.execute(query.with_only_columns(*columns)).all():
        state = InvitationState()
        state.__dict__ = dict(zip(_STATE, row, strict=True))
        states.append(state)
    return states


def store(states: Sequence[InvitationState]) -> None:
    """Writes what a transition changed, also to any of them that the session has loaded."""
    if not states:
        return
    rows = [{name: getattr(state, name) for name in _STORED} for state in states]
    run(_STORE, rows=as_json(rows))
    if not (in_session := db.session.identity_map):  # as in the expiry job
        return
    for row in rows:
        if loaded := in_session.get(identity_key(Invitation, row["id"])):
            for name in _CHANGED:
                set_committed_value(loaded, name, row[name])
