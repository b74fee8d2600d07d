"""What becomes of accounts and their credentials in clean-up, erasure and export."""

from sqlalchemy import delete, select

from portal.accounts.codes import Code
from portal.accounts.erased_phones import ErasedPhone
from portal.accounts.former_phones import FormerPhone
from portal.accounts.operator_log import LogEntry
from portal.accounts.operators import OperatorKey
from portal.accounts.passkeys import Passkey, remove_passkeys
from portal.accounts.sessions import BrowserSession, KnownBrowser, sign_out_everywhere
from portal.accounts.sign_in_links import SignInLink
from portal.accounts.submissions import LastSubmission
from portal.accounts.users import User, UserChanged, lock_user, move_to_phone
from portal.core.db.retention import MACHINERY, ErasedPerson, Table, older_than, rows_changed
from portal.core.db.session import db
from portal.core.events.log import Event


def _erase_account(person: ErasedPerson) -> int:
    """Wipes the account and signs it out. The row stays, because history points to it."""
    if person.user_id is None:
        return 0
    sign_out_everywhere(person.user_id)
    user = lock_user(person.user_id)
    user.name, user.search_key, user.language, user.is_operator = None, "", None, False
    about_them = (Event.subject_id == user.id) & (Event.type == UserChanged.event_type)
    for event in db.session.scalars(select(Event).where(about_them)):
        event.payload = event.payload | {"phoneNumber": None, "name": None}
    move_to_phone(user, person.placeholder)
    return 1


def _erase_passkeys(person: ErasedPerson) -> int:
    return remove_passkeys(person.user_id) if person.user_id else 0


def _erase_former_phones(person: ErasedPerson) -> int:
    return rows_changed(delete(FormerPhone).where(FormerPhone.user_id == person.user_id))


TABLES = [
    Table(User, erase=_erase_account),
    Table(FormerPhone, erase=_erase_former_phones),
    Table(Passkey, erase=_erase_passkeys),
    Table(
        KnownBrowser, not_erased="Erasing the account signs it out everywhere, which forgets these"
    ),
    Table(BrowserSession, spent=older_than(BrowserSession.expires_at)),
    Table(SignInLink, spent=older_than(SignInLink.expires_at)),
    Table(Code, spent=older_than(Code.expires_at, days=1)),
    Table(LastSubmission, spent=older_than(LastSubmission.updated_at, minutes=1)),
    Table(ErasedPhone, spent=older_than(ErasedPhone.created_at, days=2)),
    Table(OperatorKey, not_erased=MACHINERY),
    Table(
        LogEntry,
        not_erased="It cannot be edited, so numbers are masked on the way in",
        not_exported="It is the operators' own",
    ),
]
