"""The demo's existing staff, narrower roles, pause and lost phone. The people are made up."""

from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from portal.accounts.users import find_or_create_user, note_use
from portal.companies.access import Actor
from portal.companies.locks import get_company
from portal.companies.models import Permission
from portal.companies.roles.definitions import create_role
from portal.core import clock
from portal.core.db.session import transaction
from portal.recovery.lost_phone import RecoveryStatus, report_lost_phone
from portal.staff.answering import confirm
from portal.staff.putting import put_staff
from portal.staff.queries import listed_with_phones
from portal.team.members import remove_member
from portal.team.pausing import pause_member
from portal.web.demo_inbox import BRANCH_MANAGER_PHONE, OPERATOR_PHONE, OWNER_PHONE

_RECRUITER, _READER, _ON_LEAVE, _LOST_PHONE, _FORMER = (f"+79000000{n}" for n in range(301, 306))
_CONFIRMED = {
    _RECRUITER: "Светлана Громова",
    _READER: "Екатерина Лапина",
    _ON_LEAVE: "Марат Хасанов",
    _LOST_PHONE: "Татьяна Рябова",
    _FORMER: "Анна Соколова",
}
_WAITING = {
    "+79000000306": "Виктор Седов",
    "+79000000307": "Гульнара Валиева",
    "+79000000308": "Роман Крюков",
}
_NEW_PHONE = "+79000000309"


def seed_sample_people(owner: Actor) -> None:
    """Adds them once, in one transaction."""
    with transaction():
        if get_company(owner.company_id).has_staff_records:
            return
        with clock.set_back(timedelta(days=12)):
            ids = _bring_in_the_staff(owner)
        with clock.set_back(timedelta(days=8)):
            remove_member(owner, ids[_FORMER], {"reason": "Уволилась и сдала рабочий номер"})
        with clock.set_back(timedelta(days=3)):
            pause_member(owner, ids[_ON_LEAVE], {"reason": "Длительный отпуск"})
        request = report_lost_phone(owner, ids[_LOST_PHONE], {"phoneNumber": _NEW_PHONE})
        request.status, request.proven_at = RecoveryStatus.PROVEN, clock.now()


def count_as_used() -> None:
    """Marks the accounts that the demo offers as used, so that a code alone opens them."""
    with transaction():
        for phone in (OWNER_PHONE, OPERATOR_PHONE, BRANCH_MANAGER_PHONE):
            note_use(find_or_create_user(phone).id)


def _bring_in_the_staff(owner: Actor) -> dict[str, UUID]:
    """Gives the user ids of those who confirm, by phone."""
    hiring = {"name": "Рекрутер", "permissions": [Permission.MANAGE_USERS], "hiringOnly": True}
    reading = {"name": "Помощник директора", "permissions": [Permission.READ_USERS]}
    roles = {_RECRUITER: create_role(owner, hiring).id, _READER: create_role(owner, reading).id}
    offices: Sequence[UUID | None] = get_company(owner.company_id).office_ids or (None,)
    items = [
        {
            "phoneNumber": phone,
            "name": name,
            "targetRoleId": roles.get(phone),
            "officeId": None if phone in roles else offices[number % len(offices)],
            "externalId": phone[-3:],
            "email": f"staff{phone[-3:]}@example.com",
            "joinedAt": (clock.now() - timedelta(days=400 + 170 * number)).date().isoformat(),
        }
        for number, (phone, name) in enumerate((_CONFIRMED | _WAITING).items())
    ]
    put_staff(owner, {"items": items})
    ids = {phone: find_or_create_user(phone).id for phone in _CONFIRMED}
    for phone, staff in listed_with_phones(owner.company_id, ids).items():
        confirm(ids[phone], staff.id)
    return ids
