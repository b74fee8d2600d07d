"""No number vanishes, none is offered that is not a candidate's, and a line spoils only itself."""

import pytest

from portal.core.errors import InvalidInput
from portal.lists.parsing.shapes import is_mobile

A, B, C, D = "89120000101", "89160000102", "89260000103", "89030000104"
SENDER = "+7 916 555-00-00"
BOTH = [("Анна Ким", A), ("Пётр", B)]


@pytest.mark.parametrize("between", [",", ", ", ";", "; ", " ", "\t", " и "])
@pytest.mark.parametrize("shape", ["8912000010{}", "+7 912 000-01-0{}", "8 (912) 000 01 0{}"])
def test_numbers_on_one_line_are_a_person_each(people, between, shape):
    phones = [shape.format(digit) for digit in "123"]
    assert people(between.join(phones)) == [("", phone) for phone in phones]


def test_a_line_may_hold_more_numbers_than_a_table_has_columns(people):
    phones = [f"8912{number:07}" for number in range(1000)]
    assert [phone for _, phone in people(",".join(phones))] == phones


@pytest.mark.parametrize("odd", ["8916000", "84951234567"])
def test_an_odd_number_in_a_run_spoils_only_itself(people, odd):
    assert people(f"{A}, {odd}, {B}") == [("", A), ("", odd), ("", B)]


def test_a_column_of_landlines_is_no_run_of_people(people):
    assert people(f"{A};84951234567\n{B};84951234567") == [("", A), ("", B)]


@pytest.mark.parametrize(
    "text",
    [
        f"Анна Ким, {A}, Пётр, {B}",
        f"Анна Ким {A} Пётр {B}",
        f"{A} Анна Ким, {B} Пётр",
        f"1 | {A} | Анна Ким\n2 | {B} | Пётр",
        f"1|{A}|Анна Ким\n2|{B}|Пётр",
        f"1 / Анна Ким / {A}\n2 / Пётр / {B}",
        f"Анна Ким - Тула - {A}\nПётр - {B}",
        f"Анна Ким anna@example.com {A}\n{B} Пётр petr@example.com",
        f"| Город | Телефон | Имя |\n|---|---|---|\n| Тула | {A} | Анна Ким |\n| | {B} | Пётр |",
        f"{A}\tanna@example.com\tАнна Ким\n{B}\t\tПётр",
        f"Телефоны агентов, офис Центральный:\nАнна Ким, {A}\nПётр, {B}",
        f"Телефоны агентов, офис Центральный:\nАнна Ким {A}, Звонить Вечером\nПётр {B}, опыт",
        f"Телефоны агентов, Москва\nАнна Ким, {A}, Тверская\nПётр, {B}, Арбат",
        f"Привет!\nАнна Ким\n{A}\nПётр\n{B}\nСпасибо!",
        f"Анна Ким\nanna@example.com\n{A}\nПётр\nтел. {B}",
        f"{A}\nАнна Ким\n{B}\nПётр",
        f"Имя: Анна Ким\nГород: Тула\nТелефон: {A}\nИмя: Пётр\nТелефон: {B}",
        f"Телефон: {A}\nИмя: Анна Ким\nТелефон: {B}\nИмя: Пётр",
        f"Имя: Анна Ким, Телефон: {A}\nИмя: Пётр, Телефон: {B}",
    ],
)
def test_names_are_kept(people, text):
    assert people(text) == BOTH


def test_a_name_in_lower_case_is_a_name(people):
    found = people(f"Анна Ким\n{A}\nвера ли\n{C}\nПётр\n{B}")
    assert found == [BOTH[0], ("вера ли", C), BOTH[1]]


@pytest.mark.parametrize("top", ["", "Имя, Телефон\n"])
@pytest.mark.parametrize(
    ("line", "found"),
    [
        (f"Вера, {C}, Глеб, {D}", [("Вера", C), ("Глеб", D)]),
        (f"Глеб Орлов, Москва, {D}", [("Глеб Орлов", D)]),
        ("Вера 8 916 111 22 0 5 лет опыта", [("Вера", "8 916 111 22 0 5 лет")]),
        ("Вера 8 916 111 22 0 (5 лет)", [("Вера", "8 916 111 22 0 (5 лет")]),
        (f"Вера {C} 5 лет опыта", [("Вера", C)]),
        (f"[10:18, 26.12.2026] {SENDER}: ок, спасибо", []),
    ],
)
def test_an_odd_line_spoils_only_itself(people, top, line, found):
    assert people(f"{top}Анна Ким, {A}\n{line}\nПётр, {B}") == [BOTH[0], *found, BOTH[1]]


def test_two_people_on_a_line_among_lines_with_remarks(people):
    found = people(f"Анна Ким, {A}, Тула\nВера, {C}, Глеб, {D}\nПётр, {B}, Омск")
    assert found == [BOTH[0], ("Вера", C), ("Глеб", D), BOTH[1]]


def test_a_number_in_a_names_place_is_not_lost(people):
    assert people(f"Имя;Телефон\nАнна Ким;{A}\n{C};{D}") == [BOTH[0], ("", f"{D}, {C}")]


@pytest.mark.parametrize(
    "closing",
    [
        f"По всем вопросам: {C}",
        f"С уважением, Ольга\n{C}",
        f"Комментарий: друг Глеба {C}",
        f"Вера, заявка {C}",
        f"10:18 {C}: ок",
        f"{C}: ок, спасибо",
    ],
)
def test_a_number_that_may_be_anothers_is_shown_but_not_offered(people, closing):
    *found, (_, phone) = people(f"Анна Ким {A}\nПётр {B}\n{closing}")
    assert found == BOTH
    assert C in phone
    assert not is_mobile(phone)


@pytest.mark.parametrize(
    "message",
    [
        "14.09.2026, 09:41 - {sender}: {said}\n",
        "9/14/26, 9:41\u202fAM - {sender}: {said}\n",
        "\u200e[14.09.2026, 09:41:07] \u202a{sender}\u202c: {said}\r\n",
        "[09:41, 14.09.2026] {sender}: {said}\n",
        "[14.09, 09:41] {sender}: {said}\n",
        "{sender}, [14.09.2026 09:41]\n{said}\n\n",
        "{sender}, [14 сент. 2026 г., 09:41:07]:\n{said}\n\n",
        "{sender}, [Sep 14, 2026 at 9:41 AM]\n{said}\n\n",
    ],
)
def test_a_chat_gives_what_was_said_and_never_who_said_it(people, message):
    chat = [
        ("Ольга Ли", "Пришлите так:\nФИО, телефон"),
        (SENDER, f"Привет! Добавь пожалуйста Анна Ким {A}, звонить вечером"),
        (SENDER, "ок, спасибо"),
        ("Ольга Ли", "@79165550000 IMG-20260914-WA0001.jpg"),
        ("Ольга Ли", f"Пётр\n{B}"),
    ]
    assert people("".join(message.format(sender=who, said=said) for who, said in chat)) == BOTH


@pytest.mark.parametrize(
    "announcement",
    [
        f"14.09.2026, 09:41 - Ольга добавил(-а) {SENDER}",
        f"14.09.2026, 09:41 - {SENDER} закрепил(-а) сообщение",
        f"9/14/26, 9:41 AM - {SENDER} requested to join",
        f"9/14/26, 9:41 AM - You blocked {SENDER}",
        f"[14.09.2026, 09:41:07] Агенты: \u200eOlga added {SENDER}",
        f"[14.09.2026, 09:41:07] Агенты: \u200e{SENDER} вышел(-ла)",
    ],
)
def test_what_the_app_announces_gives_nobody(people, announcement):
    assert people(f"{announcement}\n14.09.2026, 09:42 - Ольга: Анна Ким {A}") == BOTH[:1]


@pytest.mark.parametrize("said", [f"{A} вышел на работу", f"{A}, работал(а) в банке"])
def test_a_message_that_only_sounds_like_the_apps_is_kept(people, said):
    assert people(f"14.09.2026, 09:41 - Ольга: {said}") == [("", A)]


def test_a_sender_on_a_line_of_its_own_is_nobodys_name(people):
    text = f"Ольга Ли:\nАнна Ким {A}\n\nОльга Ли:\n{B}\n\nОлег Орлов:\nСпасибо"
    assert people(text) == [BOTH[0], ("", B)]


def test_a_chat_with_nobody_in_it_says_so(people):
    with pytest.raises(InvalidInput) as caught:
        people(f"[10:18, 26.12.2026] {SENDER}: ок, спасибо")
    assert "sender is not invited" in caught.value.faults[0].message
