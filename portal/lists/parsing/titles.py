"""What the title of a column says about it, in Russian, English or a neighbour's language."""

import re
from enum import IntEnum
from functools import lru_cache

from portal.core.text import search_key


class PhoneTitle(IntEnum):
    """A phone column's kind, from the least likely to be the phone to invite to the most."""

    OTHER_NUMBER = 0
    SECONDARY = 1
    SILENT = 2
    VAGUE = 3
    PHONE = 4
    MOBILE = 5


class NamePart(IntEnum):
    SURNAME = 0
    FIRST_NAME = 1
    PATRONYMIC = 2


def _words(alternatives: str) -> re.Pattern[str]:
    """A pattern of whole words, in which a star stands for any ending."""
    return re.compile(rf"\b(?:{alternatives})\b".replace("*", r"\w*"))


_MOBILE = _words(
    "моб|мобил*|сот|сотов*|переносной|смс|mob|mobile*|cell|cellphone|cellular|sms|gsm|msisdn"
    "|ұялы|мобіл*|uyali|mobil"
)
_PHONE = _words(
    "тел|тлф|(?:радио)?телефон(?:а|ы|ов|ный|и|у)?|tel|telephone|telefoni?|phones?|phonenumber"
)
_VAGUE = _words(
    "номера?|контакты?|связ[ьи]|ватсап|вотсап|whatsapp|viber|numbers?|contacts?"
    "|raqami?|рақами?|нөмірі?"
)
_SECONDARY = _words(
    "доп|дополнит*|запасн*|резервн*|второй|друг*|старый|дом|домашн*|раб|рабоч*|служебн*"
    "|городск*|стационарн*|внутр*|добавочн*|home|work|landline|other|alt|alternat*|second*|old"
)
_SOMEONE_ELSES = _words(
    "руководител[яе]*|менеджера|наставника|куратора|рекрутера|родственника|экстренн*|офиса"
    "|компани[ия]|агентства|организации|отдела|файла|пригласивш*|ответственн*|создател*|автора?"
    "|помощника|managers?|supervisor|recruiter|referrer|emergency|office|company|agency|file|user"
    "|organi[sz]ation|responsible|owner|assistant|spouse"
)
_ANOTHER_PERSON = _words(
    "менеджер|наставник|куратор|рекрутер|рекоменд*|(?:кто )?(?:привел|пригласил)*|кого|клиент*"
    "|собственник*|родител*|родственник*|мам[аы]|пап[аы]|муж|мужа|жен[аы]|супруг*|помощник"
    "|mentor|referr*|by|client|parent|mother|father|wife|husband"
)
_ANOTHER_NAME = _words(
    "формы|кампании|объявления|группы|сделки|лида|ad|adset|campaign|form|page|group|deal"
    "|phonetic|yomi|prefix|suffix|nick|short|maiden|почты|e?mail"
)
_OTHER_NUMBER = _words(
    "инн|иин|снилс|огрн*|паспорт*|счет*|карт[аы]|договор*|табельн*|заявк*|полис*|факса?|пейджера?"
    "|(?:user|chat|tg|telegram|u)?id|inn|ssn|tax|passport|account|card|fax"
)
_OTHER_TEXT = _words(
    "город|адрес|регион|район|офис|отдел|филиал|компания|агентство|должность|роль|статус|кого"
    "|руководитель|наставник|куратор|источник|коммент*|примечан*|заметк*|почта|ссылка"
    "|city|address|region|department|position|role|status|by|source|comments?|notes?|e?mail|link"
)
_PERSON = _words(
    "агент|кандидат|сотрудник|риелтор|риэлтор|соискатель|участник|контакт|контактное лицо|кто"
    "|наименование|основной контакт|agent|candidate|employee|person|contact|who"
)
_AS_SHOWN = _words("наименование|name|display name")
_OFFICE = _words("офис|филиал|office|branch|ofis|filial|кеңсе|офіс")
_ROLE = _words("рол[ьи]|roles?")
_STAFF_NUMBER = _words(
    "таб(?:ельный)?(?: номер| no| n)?|(?:id|код|номер) (?:сотрудника|агента)|код в вашей системе"
    "|внешний (?:id|код)|external ?id|(?:staff|employee|personnel) (?:id|no|number)"
    "|id in your system"
)
_EMAIL = _words(
    "(?:рабоч* |личн* |корпоративн* |work |personal )?"
    "(?:e ?mail|mail|емейл|имейл|(?:эл(?:ектронн*)? )?почта)(?: address| адрес| value)?"
    "|адрес эл(?:ектронной)? почты"
)
_START_DATE = _words(
    "дата (?:приема|найма|выхода|трудоустройства|начала|оформления)(?: на работу| работы)?"
    "|принята?(?: на работу)?|работает с|начало работы|в команде с|в компании с"
    "|(?:start|hire|hiring|joining|employment) date|date of (?:hire|joining)"
    "|joined(?: at)?|hired|started"
)
_FULL_NAME = _words(
    "фио|ф и о|полное имя|full ?name|fio|f i o"
    "|fish|f i sh|фиш|ф и ш|аты жөні|аты жөнү|таә|т а ә|піб|п і б|ному насаб"
)
_PARTS = {
    NamePart.SURNAME: _words(
        "фамили[яию]|ф и|surname|(?:last|family|second) ?name"
        "|famili?ya(?:si)?|фамилияс[иы]|тег[іi]|насаб|прізвище|прозвішча"
    ),
    NamePart.PATRONYMIC: _words(
        "отчество|patronymic(?: name)?|(?:middle|additional) ?name"
        "|otasining ismi|sharifi|отасининг исми|(?:әкесінің|атасынын) аты|номи падар|по батькові"
    ),
    NamePart.FIRST_NAME: _words(
        "имя|имена|зовут|и о|ио|names?|firstname|forename|ismi?|исми?|аты|есімі|^ном$|ім я|імя"
    ),
}
_ABSENCE = _words("нет|не|без|уточн*|узнать|потер*|no|not|none|unknown|missing")
_CAPTION = _words(
    "спис(?:ок|ки)|кандидаты|агенты|сотрудники|риелторы|риэлторы|контакты|телефоны|набор|отчет"
    "|выгру[зж]*|дата|период|ответственн*|состав(?:ил|лен)*|сформирован*|отдел|офис|агентство|ооо"
    "|list|candidates|agents|contacts|staff|team|roster|report|export*|date|generated|created"
)
_TOTAL = re.compile(r"(?:итого?|всего|total)\b\D{0,12}\d{0,5}$", re.I)


def phone_title(title: str) -> PhoneTitle:
    text = _folded(title)
    if _OTHER_NUMBER.search(text) and not (_PHONE.search(text) or _MOBILE.search(text)):
        return PhoneTitle.OTHER_NUMBER
    if _SOMEONE_ELSES.search(text) or _SECONDARY.search(text):
        return PhoneTitle.SECONDARY
    if _MOBILE.search(text):
        return PhoneTitle.MOBILE
    if _PHONE.search(text):
        return PhoneTitle.PHONE
    return PhoneTitle.VAGUE if _VAGUE.search(text) else PhoneTitle.SILENT


def announces_phones(title: str) -> bool:
    """Whether it titles phones. Not "нет телефона", which stands in a phone's place."""
    text = _folded(title)
    named = _MOBILE.search(text) or _PHONE.search(text) or _VAGUE.fullmatch(text)
    return bool(named) and not _ABSENCE.search(text)


def name_parts(title: str) -> set[NamePart]:
    text = _folded(title)
    if _SOMEONE_ELSES.search(text) or _ANOTHER_NAME.search(text) or _ABSENCE.search(text):
        return set()
    if _FULL_NAME.search(text):
        return set(NamePart)
    parts = set()
    for part, words in _PARTS.items():
        text, found = words.subn("", text)  # so that "last name" is not also "name"
        if found:
            parts.add(part)
    return parts


def announces_people(title: str) -> bool:
    """Whether it names a kind of person. Weak evidence: "Агент" is a role as often as a title."""
    return bool(_PERSON.fullmatch(_folded(title)))


def announces_numbers(title: str) -> bool:
    return announces_phones(title) or phone_title(title) is PhoneTitle.OTHER_NUMBER


def announces_own_phones(title: str) -> bool:
    is_anothers = _SOMEONE_ELSES.search(_folded(title))
    return announces_phones(title) and not is_anothers


def may_hide_own_phones(title: str) -> bool:
    """Whether a mobile under it may be the row's own: a form calls its field "Input"."""
    text = _folded(title)
    is_anothers = _SOMEONE_ELSES.search(text) or _ANOTHER_PERSON.search(text)
    return not is_anothers and phone_title(title) is not PhoneTitle.OTHER_NUMBER


def announces_name_as_shown(title: str) -> bool:
    """Whether it titles the whole name, where other columns hold its parts."""
    return bool(_AS_SHOWN.fullmatch(_folded(title)))


def announces_offices(title: str) -> bool:
    return bool(_OFFICE.fullmatch(_folded(title)))


def announces_roles(title: str) -> bool:
    """Whether it titles roles. Not «Должность»: a CRM fills that with anything."""
    return bool(_ROLE.fullmatch(_folded(title)))


def announces_staff_numbers(title: str) -> bool:
    return bool(_STAFF_NUMBER.fullmatch(_folded(title)))


def announces_emails(title: str) -> bool:
    return bool(_EMAIL.fullmatch(_folded(title)))


def announces_start_dates(title: str) -> bool:
    return bool(_START_DATE.fullmatch(_folded(title)))


def is_of_use(title: str) -> bool:
    kinds = (announces_people, announces_offices, announces_roles, announces_staff_numbers)
    return announces_phones(title) or bool(name_parts(title)) or any(kind(title) for kind in kinds)


def announces_other_text(title: str) -> bool:
    text = _folded(title)
    return bool(_OTHER_TEXT.search(text) or _SOMEONE_ELSES.search(text))


def is_caption(text: str) -> bool:
    """Whether it is the kind of thing written above a list."""
    return text.endswith(":") or bool(_CAPTION.search(_folded(text)))


def is_total(text: str) -> bool:
    return bool(_TOTAL.match(text))


@lru_cache(maxsize=256)  # several questions are asked of each title
def _folded(title: str) -> str:
    without_hint = re.sub(r"\([^()]{15,}\)", "", title)  # "Телефон (без пробелов и скобок)"
    return " ".join(re.findall(r"[^\W\d_]+", search_key(without_hint)))
