import pytest

from tests.support.offices import office
from tests.support.staff import STAFF, confirm, merge, pause, staff_record
from tests.support.team import MEMBERS, remove

pytestmark = pytest.mark.slow

ANNA = {"NAME": "Анна", "LAST_NAME": "Иванова"}
MAIL = "anna@example.com"


def ticked(page):
    """Each proposed user's id, and whether its box is ticked."""
    boxes = page.html.select("[name=match]")
    return {int(box["value"].split()[1]): box.has_attr("checked") for box in boxes}


def local(person):
    return f"8 ({person.phone[2:5]}) {person.phone[5:]}"


def test_matches_are_shown_first_and_only_the_saved_are_ever_touched(
    world, agency, crm, b24, owner
):
    by_phone, by_mail = crm.hire(email=None), crm.hire("Борис Ким", "boris@example.com")
    unticked, absent = crm.hire("Вера Ли", None), crm.hire("Глеб Цой", "gleb@example.com")
    first = b24.add_user(**ANNA, WORK_PHONE=local(by_phone))
    second = b24.add_user(NAME="Борис", LAST_NAME="Ким", EMAIL="Boris@Example.com")
    third = b24.add_user(NAME="Олег", LAST_NAME="Другой", PERSONAL_MOBILE=unticked.phone)

    page = crm.connect()
    assert ticked(page) == {first: True, second: True, third: False}
    crm.work()
    page.submit("Сохранить и запустить")
    crm.work()
    assert crm.changes == []

    for person in (by_phone, by_mail, unticked, absent):
        remove(owner, person)
    crm.work()
    assert [user["ID"] for user in b24.users.values() if not user["ACTIVE"]] == [first, second]
    assert len(crm.changes) == 2


def test_an_email_that_no_owner_approved_matches_nobody(world, agency, crm, b24):
    director = b24.add_user(**ANNA, EMAIL=MAIL)
    anna = crm.hire(email=None)
    manager = world.api(world.member(agency, agency.manager_role_id), agency)
    manager.patch(f"{MEMBERS}/{anna.id}", email=MAIL)

    page = crm.connect()
    assert ticked(page) == {}
    page.click("Проверить адреса").submit("Одобрить отмеченные", selected=f"{anna.id} {MAIL}")
    assert ticked(crm.browser.open(f"{crm.url}/matches")) == {director: True}


def test_nothing_ambiguous_dismissed_or_from_outside_is_proposed(crm, b24):
    twice, torn, gone, guest = (crm.hire(email=f"{n}@example.com") for n in range(4))
    for fields in (
        {"PERSONAL_MOBILE": twice.phone},
        {"WORK_PHONE": twice.phone},
        {"PERSONAL_MOBILE": torn.phone},
        {"EMAIL": "1@example.com"},
        {"PERSONAL_MOBILE": gone.phone, "ACTIVE": False},
        {"PERSONAL_MOBILE": guest.phone, "USER_TYPE": "extranet"},
    ):
        b24.add_user(**ANNA, **fields)

    assert ticked(crm.connect()) == {}


def test_a_paused_member_is_not_dismissed_unasked(crm, b24, owner):
    pause(owner, anna := crm.hire())
    user_id = b24.add_user(**ANNA, EMAIL=MAIL)

    page = crm.connect()
    assert (ticked(page), "увольнение произойдёт сразу" in page.text) == ({user_id: False}, True)
    page.submit("Сохранить и запустить", match=f"{anna.id} {user_id}")
    crm.work()
    assert not crm.user()["ACTIVE"]


def test_a_former_member_is_offered_unticked_and_can_be_dismissed(crm, b24, owner):
    remove(owner, anna := crm.hire())
    user_id = b24.add_user(**ANNA, EMAIL=MAIL, PERSONAL_MOBILE=anna.phone)

    page = crm.connect()
    assert (ticked(page), "увольнение произойдёт сразу" in page.text) == ({user_id: False}, True)
    page.submit("Сохранить и запустить", match=f"{anna.id} {user_id}")
    crm.work()
    assert not crm.user()["ACTIVE"]


def test_someone_who_returns_with_a_new_account_can_have_their_old_user(started, owner):
    anna = started.hire()
    started.work()
    remove(owner, anna)
    started.work()
    again = started.hire()
    started.work()

    form = started.browser.open(f"{started.url}/people/{again.id}")
    form.submit("Сохранить", user=str(started.user()["ID"]))
    started.work()
    assert started.user()["ACTIVE"]


def test_of_those_already_here_only_the_ticked_get_a_user(crm, b24, owner):
    anna, boris = crm.hire(), crm.hire("Борис Ким", "boris@example.com")
    crm.start(make=str(anna.id))
    owner.patch(f"{MEMBERS}/{boris.id}", displayName="Боря")
    crm.work()

    assert [params["EMAIL"] for _, params in crm.changes] == [MAIL]
    assert "Без сопоставления" in crm.on_the_members_page(boris)


def test_offices_go_to_their_namesakes_and_an_old_tab_undoes_no_choice(world, agency, crm, b24):
    centre, north = office(world, agency, "Центр"), office(world, agency, "Север")
    in_centre, sales = b24.add_department("центр"), b24.add_department("Продажи")
    crm.start()
    old = crm.browser.open(f"{crm.url}/matches")
    crm.browser.open(f"{crm.url}/matches").submit(
        "Сохранить", **{f"department-{north}": str(sales)}
    )
    old.submit("Сохранить")

    for place, office_id in enumerate((centre, north, None)):
        crm.hire(email=f"{place}@example.com", officeId=office_id)
    crm.work()
    placed = [crm.user(f"{place}@example.com")["UF_DEPARTMENT"] for place in range(3)]
    assert placed == [[in_centre], [sales], [1]]


def test_a_newcomer_who_seems_to_have_a_user_waits_for_the_owners_word(started, b24, owner):
    anna, boris = started.hire(), started.hire("Борис Ким", "boris@example.com")
    hers = b24.add_user(**ANNA, EMAIL=MAIL, ACTIVE=False)
    b24.add_user(NAME="Прежний", PERSONAL_MOBILE=boris.phone)
    started.work()
    assert started.changes == []
    assert "он ли это" in started.on_the_members_page(anna)

    for person, choice in ((anna, str(hers)), (boris, "make")):
        started.browser.open(f"{started.url}/people/{person.id}").submit("Сохранить", user=choice)
    started.work()
    assert [started.user(mail)["ACTIVE"] for mail in (MAIL, "boris@example.com")] == [True, True]


def test_one_user_is_never_two_members(crm, b24):
    anna, boris = crm.hire(email=None), crm.hire("Борис Ким", None)
    user_id = str(b24.add_user(**ANNA))
    crm.start()
    tabs = [crm.browser.open(f"{crm.url}/people/{person.id}") for person in (anna, boris)]

    _, late = (tab.submit("Сохранить", user=user_id) for tab in tabs)
    assert "Пропущено" in late.text
    assert "Без сопоставления" in crm.on_the_members_page(boris)


def test_after_undoing_a_match_the_user_is_left_alone(started, owner):
    anna = started.hire()
    started.work()
    started.browser.open(f"{started.url}/people/{anna.id}").submit("Отменить сопоставление")
    remove(owner, anna)
    started.work()

    assert (started.user()["ACTIVE"], len(started.changes)) == (True, 1)


def test_staff_come_from_bitrix24_and_are_matched_when_they_confirm(
    world, agency, started, b24, owner
):
    anna, department = world.user(name="Анна Иванова"), b24.add_department("Центр")
    centre = office(world, agency, "Центр")
    since = {"UF_EMPLOYMENT_DATE": "2021-03-01", "UF_DEPARTMENT": [department]}
    b24.add_user(**ANNA, **since, EMAIL=MAIL, PERSONAL_MOBILE=local(anna))
    b24.add_user(NAME="Бывший", PERSONAL_MOBILE=world.phone(), ACTIVE=False)
    b24.add_user(NAME="Гость", PERSONAL_MOBILE=world.phone(), USER_TYPE="extranet")

    preview = started.page().submit("Перенести сотрудников")
    preview.submit(preview.all("button.primary")[0])

    (record,) = owner.get(STAFF).json["items"]
    facts = [record[name] for name in ("name", "phoneNumber", "email", "officeId")]
    assert facts == ["Иванова Анна", anna.phone, MAIL, centre]
    assert (record["joinedAt"][:10], world.sms(anna.phone)) == ("2021-02-28", [])

    confirm(world.api(anna), record["staffRecordId"])
    remove(owner, anna)  # before the worker has seen either
    started.work()
    assert (started.user()["ACTIVE"], len(started.changes)) == (False, 1)


def test_staff_listed_earlier_are_matched_on_the_page(world, agency, crm, b24, owner):
    anna = world.user(name="Анна Иванова")
    record_id = staff_record(world, agency, anna.phone, "Анна Иванова")
    b24.add_user(**ANNA, EMAIL=MAIL, PERSONAL_MOBILE=anna.phone)
    crm.start()

    confirm(world.api(anna), record_id)
    crm.work()
    assert (crm.changes, "Работает" in crm.on_the_members_page(anna)) == ([], True)


def test_a_removed_records_match_is_named_and_passes_to_nobody_else(world, agency, crm, b24, owner):
    boris = world.user(name="Борис Ким")  # who gets her number later
    hers = staff_record(world, agency, boris.phone, "Анна Иванова")
    b24.add_user(**ANNA, EMAIL=MAIL, PERSONAL_MOBILE=boris.phone)
    crm.start()

    page = crm.browser.open(f"{agency.url}/staff").submit("Убрать из списка", selected=hers)
    assert "Ещё работают в Битрикс24: 1" in page.text
    confirm(world.api(boris), staff_record(world, agency, boris.phone, "Борис Ким"))
    remove(owner, boris)
    crm.work()
    assert crm.changes == []


def test_a_list_of_staff_that_was_never_saved_matches_nobody(world, agency, started, b24, owner):
    boris = world.user(name="Борис Ким")
    b24.add_user(NAME="Олег", LAST_NAME="Директоров", EMAIL=MAIL, WORK_PHONE=boris.phone)
    started.page().submit("Перенести сотрудников")

    confirm(world.api(boris), staff_record(world, agency, boris.phone, "Борис Ким"))
    remove(owner, boris)
    started.work()
    assert started.changes == []


def test_merging_accounts_keeps_the_persons_user(world, started, owner):
    anna, kept = started.hire(), world.user(name="Анна Иванова")
    started.work()
    merge(world, kept, anna)
    started.work()
    assert (started.user()["ACTIVE"], len(started.changes)) == (True, 1)

    remove(owner, kept)
    started.work()
    assert not started.user()["ACTIVE"]
