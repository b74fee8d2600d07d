"""Signing out of the portal signs out of the apps that the browser was let into."""

from uuid import UUID

from portal.accounts import sessions
from portal.apps.grants import end_grants_of_session, end_void_grants


def end_session(user_id: UUID, session_id: UUID) -> None:
    sessions.end_session(user_id, session_id)
    end_grants_of_session(user_id, session_id)


def sign_out_everywhere(user_id: UUID) -> None:
    sessions.sign_out_everywhere(user_id)
    end_void_grants(user_id=user_id)
