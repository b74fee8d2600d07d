"""The demo's operator, and something for them to decide. The people and numbers are made up."""

from uuid import uuid4

from portal.accounts.operators import SHELL, all_operators
from portal.accounts.users import find_or_create_user
from portal.companies.access import Actor
from portal.companies.profile.details import patch_company
from portal.companies.profile.verification import ask_to_be_verified
from portal.console.operators import add_operator
from portal.core.db.session import db, transaction
from portal.invitations.inviting.creating import invite
from portal.invitations.models import Invitation
from portal.signin.signup import start_agency
from portal.sms.complaints import complain
from portal.web.demo_inbox import OPERATOR_PHONE


def seed_sample_console() -> None:
    with transaction():
        if all_operators():
            return
        add_operator(SHELL, {"phoneNumber": OPERATOR_PHONE, "name": "Павел Ершов"})

        newcomer = _start("+79000000003", "Марина Крылова", "Северный квартал")
        patch_company(newcomer, {"city": "Казань", "website": "example.com"})
        ask_to_be_verified(newcomer)

        suspect = _start("+79000000004", "Виктор", "Быстрые выплаты")
        invited = invite(suspect, {"phoneNumber": "+79000000005"}, str(uuid4()))
        complain(db.session.get_one(Invitation, invited.invitation_id), {"grounds": "Fraud"})


def _start(phone: str, owner_name: str, name: str) -> Actor:
    founder = find_or_create_user(phone)
    return Actor(founder.id, start_agency(founder, {"ownerName": owner_name, "name": name}).id)
