"""Signing out of the portal signs out of the apps that the browser was let into."""

from uuid import UUID

from portal.accounts import sessions
from portal.accounts.operators import must_use_a_passkey
from portal.accounts.passkeys import Passkey, passkeys_of, remove_passkeys
from portal.oidc.grants import end_grants_of_session, end_void_grants


def end_session(user_id: UUID, session_id: UUID) -> None:
    sessions.end_session(user_id, session_id)
    end_grants_of_session(user_id, session_id)


def sign_out_everywhere(user_id: UUID) -> None:
    sessions.sign_out_everywhere(user_id)
    end_void_grants(user_ids=[user_id])


def other_passkeys(user_id: UUID, session_id: UUID) -> list[Passkey]:
    """Those that go when the person shuts others out: all but the one that opened this session.

    A code alone takes none of an operator's, or whoever got their SMS would get the console.
    """
    used = sessions.passkey_of(session_id)
    if used is None and must_use_a_passkey(user_id):
        return []
    return [passkey for passkey in passkeys_of(user_id) if passkey.id != used]


def remove_other_passkeys(user_id: UUID, session_id: UUID) -> None:
    others = [passkey.id for passkey in other_passkeys(user_id, session_id)]
    remove_passkeys(user_id, Passkey.id.in_(others))


def remove_passkey(signed_in: sessions.SignedIn, passkey_id: UUID) -> None:
    """Also signs out the other devices that got in with it."""
    user, own_session_id = signed_in
    for session in sessions.sessions_of(user.id):
        if session.passkey_id == passkey_id and session.id != own_session_id:
            end_session(user.id, session.id)
    remove_passkeys(user.id, Passkey.id == passkey_id)
