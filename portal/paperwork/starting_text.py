"""A consent to start from, in Russian. It has gaps, so nobody can publish it unread."""

import re
from collections.abc import Iterable

from portal.companies.models import CompanyInfo
from portal.core.phones import format_phone

TITLE = "Согласие на обработку персональных данных"

_GAP = re.compile(r"\[впишите [^\]\n]{1,100}\]")
_TEXT = """\
Ставя отметку под этим текстом, я свободно, своей волей и в своём интересе даю согласие на \
обработку моих персональных данных.

1. Кому. {name}, ИНН {tax_number}, адрес: [впишите адрес организации] (далее — Агентство).

2. Зачем. Чтобы принять меня в команду Агентства, связываться со мной по работе и дать мне доступ \
к его рабочим программам.

3. Какие данные. {data}.

4. Что с ними делают. Собирают, записывают, систематизируют, хранят, уточняют, используют, \
блокируют и удаляют, в том числе с помощью компьютерных программ. По поручению Агентства их хранит \
[впишите название и адрес владельца этого портала]. Публиковать мои данные это согласие не \
разрешает.

5. На какой срок. Пока я в команде Агентства и ещё [впишите срок] после ухода, если я не отзову \
согласие раньше.

6. Как отозвать. На этом портале («Учётная запись», затем «Согласия и мои данные») или письмом \
на адрес Агентства.{contact}
"""
_ALWAYS = ("Фамилия, имя и отчество", "номер телефона", "IP-адрес и время входа")


def starting_text(company: CompanyInfo, asked_for: Iterable[str]) -> str:
    phone = company.contact_phone and format_phone(company.contact_phone)
    return _TEXT.format(
        name=company.name,
        tax_number=company.tax_number or "[впишите ИНН]",
        data="; ".join([*_ALWAYS, *map(_within_a_sentence, asked_for)]),
        contact=f" Телефон для вопросов: {phone}." if phone else "",
    )


def _within_a_sentence(label: str) -> str:
    """Lowers the first letter, unless it begins an abbreviation such as ИНН."""
    return label[0].lower() + label[1:] if label[1:2].islower() else label


def first_gap(text: str) -> str | None:
    found = _GAP.search(text)
    return found[0] if found else None
