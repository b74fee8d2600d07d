"""The demo's agency, built with the portal's own actions. Its people and numbers are made up."""

from contextlib import closing
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID, uuid4

from portal.accounts.users import find_or_create_user
from portal.companies.access import Actor
from portal.companies.lifecycle import CompanyRequest, create_company
from portal.companies.memberships import holders_of
from portal.companies.models import AGENT_ROLE_ID, OWNER_ROLE_ID, RoleKind
from portal.companies.profile import patch_company
from portal.companies.queries import all_companies
from portal.companies.roles import roles_of_company
from portal.core import clock
from portal.core.database import transaction
from portal.invitations.answering import accept, decline
from portal.invitations.expiry import expire_next_batch
from portal.invitations.inviting import invite
from portal.invitations.model import Status
from portal.invitations.queries import count_by_status
from portal.invitations.revoking import revoke
from portal.notifications.outcomes import Reason, SmsStatus
from portal.notifications.providers.base import Report
from portal.notifications.providers.file import FileProvider
from portal.notifications.queries import messages_about
from portal.notifications.queueing import read_from_log
from portal.notifications.reports import record_report
from portal.notifications.sending import InvitationLane
from portal.settings import current_settings
from portal.web.demo_inbox import OWNER_PHONE as OWNER_PHONE


class Sample(NamedTuple):
    name: str | None
    days_ago: float
    outcome: Status
    as_manager: bool = False
    sms_failure: Reason | None = None


_PROFILE = {
    "city": "Казань",
    "contactName": "Ольга Смирнова",
    "contactPhone": OWNER_PHONE,
    "welcomeText": "Рады видеть вас в команде. Клиенты и объекты ждут в нашей CRM.",
}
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
    Sample("Тимур Галиев", 5, Status.PENDING, sms_failure=Reason.UNREACHABLE),
    Sample("Мария Фёдорова", 4, Status.ACCEPTED),
    Sample("Олег Зайцев", 2, Status.PENDING, as_manager=True),
    Sample("Анна Иванова", 0.1, Status.PENDING),
]


def seed_sample_agency() -> Actor:
    """Adds what is missing, so an interrupted first start does no harm. Returns its owner."""
    fields = {"name": "Дом у реки", "ownerPhone": OWNER_PHONE, "ownerName": "Ольга Смирнова"}
    with clock.set_back(timedelta(days=60)), transaction():
        if not all_companies():
            company, founder = create_company(CompanyRequest.read(fields))
            patch_company(Actor(founder.id, company.id), _PROFILE)
        company_id = all_companies()[0].id
        (owner_id, *_) = holders_of(company_id, OWNER_ROLE_ID)
        owner = Actor(owner_id, company_id)
        seeded = sum(count_by_status(owner).values())
    for number, sample in list(enumerate(_SAMPLES, start=101))[seeded:]:
        _play_out(owner, f"+79000000{number}", sample)
    return owner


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
        _send_sms(invitation_id, sample.sms_failure)
    with clock.set_back(sent_ago - timedelta(hours=sample.days_ago % 7 + 1)), transaction():
        if sample.outcome is Status.REVOKED:
            revoke(owner, invitation_id)
        elif sample.outcome in {Status.ACCEPTED, Status.DECLINED}:
            answer = accept if sample.outcome is Status.ACCEPTED else decline
            answer(find_or_create_user(phone, sample.name).id, invitation_id)
    if sample.outcome is Status.EXPIRED:
        with clock.set_back(sent_ago - timedelta(days=14, minutes=1)), transaction():
            expire_next_batch()


def _send_sms(invitation_id: UUID, failure: Reason | None) -> None:
    read_from_log()
    with closing(InvitationLane(FileProvider(current_settings()), width=1)) as lane:
        while lane.step():
            pass
    report = Report(SmsStatus.FAILED, failure) if failure else Report(SmsStatus.DELIVERED)
    with transaction():
        for message in messages_about(invitation_id):
            record_report(message.id, report)
