"""The demo's consent and questions. None is required, so an invitee can also just accept."""

import re
from datetime import timedelta

from portal.accounts.sessions import Proof, Proven
from portal.accounts.users import find_or_create_user
from portal.companies.access import Actor
from portal.companies.access_checks import access_of
from portal.companies.locks import get_company
from portal.core import clock
from portal.core.db.session import transaction
from portal.paperwork.agreeing import PersonsReply, agree, correct_answers
from portal.paperwork.publishing import publish_text
from portal.paperwork.questions import set_questions
from portal.paperwork.starting_text import TITLE, starting_text
from portal.web.demo_inbox import BRANCH_MANAGER_PHONE

_QUESTIONS = [
    {"key": "email", "label": "Электронная почта", "type": "Email"},
    {"key": "taxNumber", "label": "ИНН", "type": "TaxNumber"},
]


def seed_sample_paperwork(owner: Actor) -> None:
    """Adds them once, with the branch manager's receipt and answer."""
    with clock.set_back(timedelta(days=2)), transaction():
        company = get_company(owner.company_id)
        if company.has_paperwork:
            return
        labels = [question.label for question in set_questions(owner, {"items": _QUESTIONS})]
        text = re.sub(r"\[.+?\]", "(в демо не заполнено)", starting_text(company, labels))
        consent = {"title": TITLE, "kind": "Consent", "text": text, "required": False}
        version = publish_text(owner, None, consent)

        manager = find_or_create_user(BRANCH_MANAGER_PHONE)
        if access_of(manager.id, company).roles:  # unless a visitor to the demo has removed him
            ticked, proven = {"acceptedVersionIds": [version.id]}, Proven(Proof.SMS, clock.now())
            agree(manager.id, company.id, PersonsReply(ticked, proven, "192.0.2.1"))
            correct_answers(manager.id, company.id, {"answers": {"email": "sokolov@example.com"}})
