"""The demo's agency, built with the portal's own actions. Its people and numbers are made up."""

from contextlib import closing
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID, uuid4

from portal.accounts.users import find_or_create_user
from portal.companies.access import Actor
from portal.companies.access_checks import access_of, authorize
from portal.companies.lifecycle import CompanyRequest, create_company
from portal.companies.locks import get_company
from portal.companies.members.history import Source
from portal.companies.members.memberships import holders_of
from portal.companies.models import Permission, owner_role_id
from portal.companies.offices import open_office
from portal.companies.profile.details import patch_company
from portal.companies.queries import all_companies
from portal.companies.roles.definitions import roles_of_company
from portal.core import clock
from portal.core.db.session import transaction
from portal.invitations.answering import accept, decline
from portal.invitations.expiry import expire_next_batch
from portal.invitations.inviting.creating import invite
from portal.invitations.models import Status
from portal.invitations.revoking import revoke
from portal.joining.asking import ask_to_join
from portal.joining.links import create_link, undeleted_links
from portal.reports.tally import tally
from portal.settings import current_settings
from portal.sms.outcomes import Reason, SmsStatus
from portal.sms.providers.base import SendResult
from portal.sms.providers.file import FileProvider
from portal.sms.queries import messages_about
from portal.sms.queueing import read_from_log
from portal.sms.sender.delivery_reports import record_report
from portal.sms.sender.threads import InvitationSender
from portal.team.members import remove_member
from portal.web.demo_inbox import BRANCH_MANAGER_PHONE, OWNER_PHONE


class Sample(NamedTuple):
    name: str | None
    days_ago: float
    outcome: Status
    as_manager: bool = False
    sms_failure: Reason | None = None
    source: Source = Source.FORM
    stayed_days: int | None = None


_PROFILE = {
    "city": "Казань",
    "contactName": "Ольга Смирнова",
    "contactPhone": OWNER_PHONE,
    "welcomeText": "Рады видеть вас в команде. Клиенты и объекты ждут в нашей CRM.",
}
_SAMPLES = [
    Sample("Дмитрий Соколов", 190, Status.ACCEPTED, as_manager=True),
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


_OFFICES = ("Центр", "Северный", "Заречье")
_WOMEN = ("Вера", "Дарья", "Ирина", "Лилия", "Нина", "Полина", "Юлия")
_MEN = ("Антон", "Булат", "Глеб", "Денис", "Павел", "Руслан", "Фёдор")
_SURNAMES = ("Гусев", "Ершов", "Козлов", "Мишин", "Панов", "Сафин", "Титов", "Юдин", "Яшин")


def _name(number: int) -> str:
    surname = _SURNAMES[number % len(_SURNAMES)]
    return f"{_WOMEN[number % 7]} {surname}а" if number % 2 else f"{_MEN[number % 7]} {surname}"


def _earlier_months() -> list[Sample]:
    outcomes = (*[Status.ACCEPTED] * 3, Status.DECLINED, Status.EXPIRED)
    sources = (Source.FORM, Source.LIST, Source.LIST, Source.API)
    return [
        Sample(
            _name(n),
            180 - 3.9 * n,
            outcomes[n % 5],
            source=sources[n % 4],
            stayed_days=55 if n % 6 == 0 and n < 32 else None,
        )
        for n in range(42)
    ]


def seed_sample_agency() -> Actor:
    """Adds what is missing, so an interrupted first start does no harm. Returns its owner."""
    fields = {"name": "Дом у реки", "ownerPhone": OWNER_PHONE, "ownerName": "Ольга Смирнова"}
    with clock.set_back(timedelta(days=200)), transaction():
        if not all_companies():
            company, founder = create_company(CompanyRequest.read(fields))
            patch_company(Actor(founder.id, company.id), _PROFILE)
        company_id = all_companies()[0].id
        (owner_id, *_) = holders_of(company_id, owner_role_id())
        owner = Actor(owner_id, company_id)
        if not get_company(company_id).office_ids:
            for name in _OFFICES:
                open_office(owner, {"name": name})
        offices = get_company(company_id).office_ids
        seeded = tally(authorize(owner, Permission.MANAGE_USERS)).total
    for number, sample in list(enumerate([*_SAMPLES, *_earlier_months()], start=101))[seeded:]:
        office_id = offices[(number - 101) % len(offices)]
        sender = (
            _branch_manager(owner) if office_id == offices[0] and not sample.as_manager else owner
        )
        _play_out(sender, f"+79000000{number}", sample, office_id)
    _open_a_job_fair(owner, offices[0])
    return owner


def _branch_manager(owner: Actor) -> Actor:
    """The branch's manager, or the owner if a visitor to the demo has removed him."""
    with transaction():
        manager = Actor(find_or_create_user(BRANCH_MANAGER_PHONE).id, owner.company_id)
        return (
            manager
            if access_of(manager.user_id, get_company(owner.company_id)).manages_anything
            else owner
        )


def _play_out(sender: Actor, phone: str, sample: Sample, office_id: UUID) -> None:
    sent_ago = timedelta(days=sample.days_ago)
    fields: dict[str, object] = {
        "phoneNumber": phone,
        "inviteeName": sample.name,
        "officeId": office_id,
    }
    with clock.set_back(sent_ago):
        with transaction():
            if sample.as_manager:
                role, *_ = (r for r in roles_of_company(sender.company_id) if r.can_be_limited)
                fields |= {"targetRoleId": role.id, "managesOfficeIds": [office_id]}
            invitation_id = invite(sender, fields, str(uuid4()), source=sample.source).invitation_id
        _send_sms(invitation_id, sample.sms_failure)
    with clock.set_back(sent_ago - timedelta(hours=sample.days_ago % 7 + 1)), transaction():
        if sample.outcome is Status.REVOKED:
            revoke(sender, invitation_id)
        elif sample.outcome in {Status.ACCEPTED, Status.DECLINED}:
            answer = accept if sample.outcome is Status.ACCEPTED else decline
            answer(find_or_create_user(phone, sample.name).id, invitation_id)
    if sample.outcome is Status.EXPIRED:
        with clock.set_back(sent_ago - timedelta(days=14, minutes=1)), transaction():
            expire_next_batch()
    if sample.outcome is Status.ACCEPTED and sample.stayed_days:
        with clock.set_back(sent_ago - timedelta(days=sample.stayed_days)), transaction():
            remove_member(
                sender, find_or_create_user(phone).id, {"reason": "Переезд в другой город"}
            )


def _open_a_job_fair(owner: Actor, office_id: UUID) -> None:
    with transaction():
        if undeleted_links(authorize(owner, Permission.MANAGE_USERS)):
            return
        link = create_link(
            owner, {"name": "Ярмарка вакансий", "officeId": office_id, "expiresInDays": 90}
        )
        for number in range(201, 205):
            ask_to_join(find_or_create_user(f"+79000000{number}").id, link, {"name": _name(number)})


def _send_sms(invitation_id: UUID, failure: Reason | None) -> None:
    read_from_log()
    with closing(InvitationSender(FileProvider(current_settings()), width=1)) as sender:
        while sender.step():
            pass
    report = SendResult(SmsStatus.FAILED, failure) if failure else SendResult(SmsStatus.DELIVERED)
    with transaction():
        for message in messages_about(invitation_id):
            record_report(message.id, report)
