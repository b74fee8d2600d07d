import pytest

from tests.support.bitrix24 import EMAIL_TAKEN, MAKER, running_bitrix24
from tests.support.crm import ConnectedCrm
from tests.support.offices import manager_of, office
from tests.support.pages import activity_lines
from tests.support.staff import pause, resume
from tests.support.team import MEMBERS, remove

pytestmark = pytest.mark.slow

ALARM = "1 человек без доступа в портал не уволен в Битрикс24"


@pytest.fixture
def anna(started):
    person = started.hire()
    started.work()
    return person


def refusal(text, code="ERROR_ARGUMENT"):
    return 400, {"error": code, "error_description": text}


def test_joining_pausing_leaving_and_returning(world, agency, started, anna, owner):
    made = {name: started.user()[name] for name in ("NAME", "LAST_NAME", "PERSONAL_MOBILE")}
    assert made == {"NAME": "Анна", "LAST_NAME": "Иванова", "PERSONAL_MOBILE": anna.phone}

    for step, is_active in (
        (lambda: pause(owner, anna), False),
        (lambda: resume(owner, anna), True),
        (lambda: remove(owner, anna), False),
        (lambda: world.member(agency, person=anna), True),
    ):
        step()
        started.work()
        assert started.user()["ACTIVE"] is is_active
    assert len(started.changes) == 5


def test_someone_dismissed_there_by_hand_is_not_brought_back_by_an_edit(started, anna, owner):
    started.user()["ACTIVE"] = False
    owner.patch(f"{MEMBERS}/{anna.id}", displayName="Аня")
    started.work()

    assert not started.user()["ACTIVE"]


def test_a_resume_does_not_undo_an_administrators_own_dismissal(started, anna, owner):
    started.user()["ACTIVE"] = False
    for step in (pause, resume):
        step(owner, anna)
        started.work()

    assert not started.user()["ACTIVE"]


def test_a_paused_person_who_was_switched_on_there_is_dismissed_on_removal(started, anna, owner):
    pause(owner, anna)
    started.work()
    started.user()["ACTIVE"] = True
    remove(owner, anna)
    started.work()

    assert not started.user()["ACTIVE"]


def test_someone_dismissed_by_hand_after_an_alarm_keeps_their_match(started, b24, anna, owner):
    b24.expire_webhook()
    pause(owner, anna)
    started.work()
    started.user()["ACTIVE"] = False
    started.page().submit("Уже уволен вручную")
    b24._is_expired = False

    for step, is_active in ((resume, True), (remove, False)):
        step(owner, anna)
        started.work(minutes=6)
        assert started.user()["ACTIVE"] is is_active


def test_a_leaver_who_seems_to_have_a_user_is_loud_until_matched(agency, started, b24, owner):
    anna = started.hire()
    hers = b24.add_user(NAME="Анна", EMAIL="anna@example.com")
    started.work()
    remove(owner, anna)
    started.work()
    assert started.changes == []

    page = started.browser.open(agency.url).click(ALARM).click("Пользователь в Битрикс24")
    page.submit("Сохранить", user=str(hers))
    started.work()
    assert not started.user()["ACTIVE"]


def test_a_user_whom_bitrix24_fails_on_holds_up_no_other_dismissal(started, b24, anna, owner):
    boris = started.hire("Борис Ким", "boris@example.com")
    started.work()
    for _ in range(2):
        b24.fail_next("user.update", 500, {"error": "INTERNAL_SERVER_ERROR"})
    remove(owner, anna)
    started.work()
    remove(owner, boris)
    started.work(minutes=6)
    started.work(minutes=6)

    updated = [int(params["ID"]) for name, params in started.changes if name == "user.update"]
    assert started.user("boris@example.com")["ID"] in updated[:3]


def test_after_a_long_outage_an_email_alone_makes_no_user_the_portals(started, b24, owner):
    anna = started.hire()
    b24.fail_next("user.add", 504, "Gateway Timeout")
    started.work()
    b24.is_paid = False
    started.work(days=5)
    b24.add_user(NAME="Другая", EMAIL="anna@example.com")
    b24.is_paid = True
    started.work(minutes=6)
    remove(owner, anna)
    started.work()

    assert started.user()["ACTIVE"]


def test_trying_again_says_when_the_address_still_fails(started, b24, anna, owner):
    b24.expire_webhook()
    remove(owner, anna)
    started.work()

    assert "истёк или удалён" in started.page().submit("Повторить сейчас").all(".notice")[0]


def test_a_move_changes_one_department_and_keeps_the_others(world, agency, crm, b24, owner):
    offices = [office(world, agency, name) for name in ("Центр", "Север", "Без отдела")]
    centre, north, extra = map(b24.add_department, ("Центр", "Север", "Наставники"))
    crm.start()
    anna = crm.hire(officeId=offices[0])
    crm.work()
    crm.user()["UF_DEPARTMENT"] = [centre, extra]

    for office_id in offices[1:]:
        owner.patch(f"{MEMBERS}/{anna.id}", officeId=office_id)
        crm.work()
        assert crm.user()["UF_DEPARTMENT"] == [north, extra]


def test_someone_with_no_email_waits_for_one(started, owner):
    anna = started.hire(email=None)
    started.work()
    assert "Почты пока нет" in started.on_the_members_page(anna)
    assert "Почты пока нет" in started.page().text

    owner.patch(f"{MEMBERS}/{anna.id}", email="anna@example.com")
    started.work()
    assert "Работает" in started.on_the_members_page(anna)


def test_with_no_free_seat_it_tries_every_hour(started, b24):
    b24.seats = 1
    anna = started.hire()
    started.work()
    started.work()
    assert ("нет свободных мест" in started.on_the_members_page(anna), len(started.changes)) == (
        True,
        1,
    )

    b24.seats = 2
    started.work(hours=1)
    assert started.user()["ACTIVE"]


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (refusal("wrong_email"), "не принял почту"),
        (refusal("no_extranet_field"), "не принял отдел"),
        (refusal(EMAIL_TAKEN["ru"]), "почта занята"),
        (refusal(EMAIL_TAKEN["en"]), "почта занята"),
        (refusal("Something new", ""), "отклонил изменение"),
    ],
)
def test_one_persons_refusal_is_explained_and_holds_up_nobody(started, b24, answer, words):
    b24.fail_next("user.add", *answer)
    anna = started.hire()
    started.work()
    started.hire("Борис Ким", "boris@example.com")
    started.work()
    assert words in started.on_the_members_page(anna)
    assert started.user("boris@example.com")

    started.page().submit("Повторить сейчас")
    started.work()
    assert started.user()["ACTIVE"]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"_is_expired": True}, "истёк или удалён"),
        ({"is_paid": False}, "платном тарифе"),
        ({"is_admin": False}, "не администратор"),
        ({"scopes": {"user_basic"}}, "не хватает прав"),
        ({"_slow": {"user.update"}}, "слишком много запросов"),
        ({"_bucket": 10_000}, "слишком много запросов"),
    ],
)
def test_a_dismissal_that_fails_is_loud_until_it_is_done(
    world, agency, started, b24, anna, owner, olga, fault, words
):
    usual = {name: getattr(b24, name) for name in fault}
    vars(b24).update(fault)
    remove(owner, anna)
    started.work()
    page = olga.open(agency.url).click(ALARM)
    assert (page.all(".rows b"), words in page.text) == (["Анна Иванова"], True)

    for _ in range(2):
        started.work(minutes=6)
    log = activity_lines(olga.open(f"{agency.url}/activity"))
    assert sum(line.startswith("Не удалось уволить") for line in log) == 1
    notices = world.rows(
        "SELECT phone_number FROM notifications.sms_messages WHERE kind = 'Notice'"
    )
    assert notices == [(agency.owner.phone,)]

    vars(b24).update(usual)
    started.work(minutes=6)
    assert (started.user()["ACTIVE"], ALARM in olga.open(agency.url).text) == (False, False)


def test_a_limited_manager_hears_of_their_own_offices_failed_dismissals(
    world, agency, started, b24, owner
):
    centre = office(world, agency, "Центр")
    people = [started.hire(officeId=centre), started.hire("Борис Ким", "boris@example.com")]
    started.work()
    b24.expire_webhook()
    for person in people:
        remove(owner, person)
    started.work()

    page = world.browser(manager_of(world, agency, centre)).open(agency.url).click(ALARM)
    assert page.all(".rows b") == ["Анна Иванова"]


def test_a_user_who_is_gone_is_loud_until_the_owner_has_seen_to_it(
    agency, started, b24, anna, owner
):
    del b24.users[started.user()["ID"]]
    remove(owner, anna)
    started.work()

    page = started.browser.open(agency.url).click(ALARM)
    assert "больше нет этого пользователя" in page.text
    assert "Неудавшихся увольнений нет" in page.submit("Уже уволен вручную").text


def test_the_webhooks_maker_is_never_changed(agency, crm, b24, owner):
    anna = crm.hire("Анна Админова", "admin@b24.example")
    crm.start()
    remove(owner, anna)
    crm.work()

    assert (crm.changes, b24.users[MAKER]["ACTIVE"]) == ([], True)
    assert "создал вебхук" in crm.browser.open(agency.url).click(ALARM).text


def test_a_user_made_with_no_answer_is_found_and_not_made_again(started, b24, owner):
    b24.seats = 2  # a second try would be told that there is no seat
    b24.lose_next_answer("user.add")
    anna = started.hire()
    started.work()
    b24.accept_invitation(started.user()["ID"])
    owner.patch(f"{MEMBERS}/{anna.id}", email="other@example.com")
    remove(owner, anna)
    started.work()

    assert (len(b24.users), started.user()["ACTIVE"]) == (2, False)


def test_a_call_that_timed_out_gets_time_to_finish_before_another(started, b24):
    b24.fail_next("user.add", 504, "Gateway Timeout")
    started.hire()
    started.work()
    started.work()
    assert (len(started.changes), len(b24.users)) == (1, 1)

    started.work(minutes=2)
    assert started.user()["ACTIVE"]


def test_a_dismissal_with_no_answer_is_undone_if_they_have_returned(started, b24, anna, owner):
    b24.lose_next_answer("user.update")
    pause(owner, anna)
    started.work()
    assert not started.user()["ACTIVE"]

    resume(owner, anna)
    started.work()
    assert started.user()["ACTIVE"]


def test_someone_removed_while_their_user_is_being_made_is_dismissed(started, b24, owner):
    anna, add = started.hire(), b24._user_add
    b24._user_add = lambda params: remove(owner, anna) and add(params)
    started.work()
    started.work()

    assert not started.user()["ACTIVE"]


def test_one_companys_crm_holds_up_no_other(world, started, b24, travel):
    other = ConnectedCrm(world, world.company(), b24, travel)
    with running_bitrix24() as other.b24:
        other.start()
        b24.expire_webhook()
        started.hire()
        other.hire()
        other.work()

        assert (other.user()["ACTIVE"], len(b24.users)) == (True, 1)


def test_500_members_come_and_go_within_the_rate_limit_and_a_dismissal_goes_first(
    world, agency, started, b24, anna, owner
):
    people = [started.hire(f"Агент {n}", f"agent{n}@example.com") for n in range(500)]
    remove(owner, anna)
    for _ in range(2):  # one turn may begin before the worker has read as far as her removal
        started.work()
    assert (started.user()["ACTIVE"], len(b24.users) < 50) == (False, True)

    def work_until(is_done):
        for _ in range(200):
            if is_done():
                return
            started.work(seconds=3)
        raise AssertionError("not done in ten minutes of the portal's clock")

    work_until(lambda: len(b24.users) == 502)
    for person in people:
        remove(owner, person)
    work_until(lambda: sum(user["ACTIVE"] for user in b24.users.values()) == 1)
    assert (b24.refused_for_rate, len(started.changes)) == (0, 1002)
