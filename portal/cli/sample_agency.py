"""The demo's agency, built with the portal's own actions. Its people and numbers are made up."""

from datetime import timedelta
from typing import NamedTuple
from uuid import uuid4

from portal.accounts.users import find_or_create_user
from portal.companies.access import Actor
from portal.companies.lifecycle import CompanyRequest, create_company
from portal.companies.models import AGENT_ROLE_ID, RoleKind
from portal.companies.queries import all_companies
from portal.companies.roles import roles_of_company
from portal.core import clock
from portal.core.database import transaction
from portal.invitations.answering import accept, decline
from portal.invitations.expiry import expire_next_batch
from portal.invitations.inviting import invite
from portal.invitations.model import Status
from portal.invitations.revoking import revoke
from portal.notifications.queueing import queue_from_log
from portal.notifications.sending import send_next

OWNER_PHONE = "+79000000001"


class Sample(NamedTuple):
    name: str | None
    days_ago: float
    outcome: Status
    as_manager: bool = False


_SAMPLES = [
    Sample("Дмитрий Соколов", 52, Status.ACCEPTED, as_manager=True),
    Sample("Елена Морозова", 45, Status.ACCEPTED),
    Sample("Артём Волков", 44, Status.EXPIRED),
    Sample("Алия Ахметова", 37, Status.ACCEPTED),
    Sample("Игорь Лебедев", 31, Status.DECLINED),
    Sample("Наталья Орлова", 30, Status.ACCEPTED),
    Sample("Сергей Новиков", 23, Status.EXPIRED),
    Sample("Азиз Каримов", 17, Status.ACCEPTED),
    Sample("Ксения Белова", 13.2, Status.PENDING),
    Sample(None, 9, Status.REVOKED),
    Sample("Пётр Ёлкин", 6, Status.DECLINED),
    Sample("Мария Фёдорова", 4, Status.ACCEPTED),
    Sample("Олег Зайцев", 2, Status.PENDING, as_manager=True),
    Sample("Анна Иванова", 0.1, Status.PENDING),
]


def seed_sample_agency() -> None:
    with clock.set_back(timedelta(days=60)), transaction():
        if all_companies():
            return
        company, owner = create_company(
            CompanyRequest.read(
                {"name": "Дом у реки", "ownerPhone": OWNER_PHONE, "ownerName": "Ольга Смирнова"}
            )
        )
    for number, sample in enumerate(_SAMPLES, start=101):
        _play_out(Actor(owner.id, company.id), f"+79000000{number}", sample)


def _play_out(owner: Actor, phone: str, sample: Sample) -> None:
    sent_ago = timedelta(days=sample.days_ago)
    with clock.set_back(sent_ago):
        with transaction():
            own_roles = [
                r for r in roles_of_company(owner.company_id) if r.kind is RoleKind.INTERNAL
            ]
            role_id = own_roles[0].id if sample.as_manager else AGENT_ROLE_ID
            fields = {"phoneNumber": phone, "inviteeName": sample.name, "targetRoleId": role_id}
            invitation_id = invite(owner, fields, str(uuid4())).invitation_id
        queue_from_log()
        send_next()
    with clock.set_back(sent_ago - timedelta(hours=sample.days_ago % 7 + 1)), transaction():
        if sample.outcome is Status.REVOKED:
            revoke(owner, invitation_id)
        elif sample.outcome in {Status.ACCEPTED, Status.DECLINED}:
            answer = accept if sample.outcome is Status.ACCEPTED else decline
            answer(find_or_create_user(phone, sample.name).id, invitation_id)
    if sample.outcome is Status.EXPIRED:
        with clock.set_back(sent_ago - timedelta(days=14, minutes=1)), transaction():
            expire_next_batch()
