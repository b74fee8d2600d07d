"""Reminding the members who have a document to read or a question to answer."""

from portal.companies.access import Actor
from portal.companies.access_checks import authorize_owner
from portal.companies.locks import Lock
from portal.paperwork.standing import phones_behind
from portal.sms.models import MessageKind
from portal.sms.rounds import Round, plan_round
from portal.sms.texts import paperwork_text


def paperwork_round(actor: Actor, lock: Lock) -> Round:
    access = authorize_owner(actor, lock)
    text = paperwork_text(access.company.name_in_sms)
    return plan_round(access.company, MessageKind.PAPERWORK, phones_behind(access), lambda _: text)
