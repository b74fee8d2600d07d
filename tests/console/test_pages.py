"""An operator helps a person, and everything they do leaves a trace."""

from datetime import timedelta

import pytest
from sqlalchemy.exc import DBAPIError

from portal.core import clock
from portal.core.events.readers import KAFKA, note_obstacles, start_reader
from portal.sms.sender.holds import hold_queue
from tests.support.api import COMPANY, INVITATIONS
from tests.support.integrations import key_api
from tests.support.offices import join_link
from tests.support.pages import activity_lines

pytestmark = pytest.mark.slow

LINK, MOVE, ERASE = "Выдать ссылку для входа", "Перенести на новый номер", "Удалить данные человека"
CLOSE = "Закрыть компанию навсегда"
WAY_TO = {LINK: "Ссылка для входа", MOVE: "Изменить номер", ERASE: "Удалить данные"}


@pytest.fixture
def operator(world):
    return world.operator()


@pytest.fixture
def console(world, operator):
    return world.browser(operator)


@pytest.fixture
def manager(world, agency):
    return world.member(agency, agency.manager_role_id, name="Борис")


def find(console, phone):
    return console.get("/operator/people").submit("Найти", phoneNumber=phone)


def deeds(world):
    rows = world.rows("SELECT deed, reason FROM identity.operator_log ORDER BY created_at")
    return [row for row in rows if row.deed not in {"OperatorAdded", "PersonLookedUp"}]


def test_it_says_why_a_code_did_not_come(world, console, manager):
    assert "нет ни учётной записи" in find(console, world.phone()).text
    world.browser().get("/").submit("Получить код", phoneNumber=manager.phone)
    world.rows("UPDATE notifications.sms_messages SET status = 'Failed', reason = 'Unreachable'")
    with world.transaction():
        hold_queue("no money", "file")

    page = find(console, manager.phone)

    for words in ("выключен или вне сети", "no money", "ещё один код", "Дом у реки"):
        assert words in page.text
    assert manager.phone[-7:] not in page.url


@pytest.mark.parametrize("where", ["a new browser", "their own browser", "a join link"])
def test_it_sees_wrong_codes_wherever_they_were_typed(world, agency, console, travel, where):
    anna = world.user()
    browser = world.browser(anna if where == "their own browser" else None)
    if where == "their own browser":
        browser.get("/me").submit("Выйти")
    start = join_link(world, agency)["path"] if where == "a join link" else "/sign-in"

    def guess_five_times():
        travel(seconds=61)
        page = browser.get(start).submit("Получить код", phoneNumber=anna.phone)
        for _ in range(5):
            page.submit("Продолжить", code="1")

    guess_five_times()
    assert "пять раз ввели неверно" in find(console, anna.phone).text
    guess_five_times()
    travel(minutes=11)
    assert "слишком много неверных кодов" in find(console, anna.phone).text
    travel(minutes=50)
    assert "неверн" not in find(console, anna.phone).text


def test_a_link_lets_a_first_time_invitee_in(world, agency, console):
    phone = world.phone()
    assert WAY_TO[LINK] not in find(console, phone).all("main a")
    invitation_id = world.invite(agency, phone)
    form = find(console, phone).click(WAY_TO[LINK])
    with world.unchanged():
        assert form.submit(LINK, reason="").status_code == 400

    link = form.submit(LINK, reason="Не приходят SMS").html.select_one("#link")["value"]

    home = world.browser().get(link.removeprefix(world.settings.base_url)).submit("Продолжить")
    home.click("Дом у реки").submit("Принять приглашение", name="Анна")
    assert world.invitation(invitation_id).status == "Accepted"
    assert {deed for deed, _ in deeds(world)} == {"UserCreated", "LinkIssued"}


def test_no_account_is_made_once_the_invitation_has_ended(world, agency, console):
    invitation_id = world.invite(agency, phone := world.phone())
    form = find(console, phone).click(WAY_TO[LINK])
    world.owner_api(agency).revoke(invitation_id)
    with world.unchanged():
        after = form.submit(LINK, reason="Просьба")
    assert after.path.startswith("/operator/")
    assert not after.html.select("#link")


def test_a_sole_owner_is_erased_after_closing_their_company(world, agency, console, manager):
    form = find(console, agency.owner.phone).click(WAY_TO[ERASE]).click("Закрыть компанию…")
    invitation_id = world.invite(agency)
    with world.unchanged():
        form = form.submit(CLOSE, name="дом у реки", reason="Заявление")
        assert (form.status_code, form.all("dd")) == (409, ["1", "2"])
        assert form.submit(CLOSE, name="Дом").status_code == 400
        assert form.submit(CLOSE, reason="").status_code == 400

    form.submit(CLOSE).submit(ERASE, reason="Заявление")

    assert world.invitation(invitation_id).status == "Revoked"
    assert deeds(world) == [("Closed", "Заявление"), ("Erased", "Заявление")]
    assert "нет ни учётной записи" in find(console, agency.owner.phone).text
    with world.unchanged():
        form.submit(CLOSE)


def test_closing_a_company_needs_a_fresh_proof(world, agency, console, travel):
    form = console.get(f"/operator/companies/{agency.id}").click("Закрыть компанию…")
    travel(minutes=11)
    with world.unchanged():
        assert form.submit(CLOSE, name="Дом у реки", reason="Долг").path == "/operator/proof"


@pytest.mark.parametrize("button", WAY_TO)
def test_each_grave_action_needs_a_reason_and_a_fresh_proof(
    world, operator, console, manager, travel, button
):
    page = find(console, manager.phone).click(WAY_TO[button])
    typed = {"phoneNumber": world.phone()} if button == MOVE else {}
    with world.unchanged():
        assert page.submit(button, reason=" ", **typed).status_code == 400
        travel(minutes=11)
        page = page.submit(button, reason="Обращение 7", **typed)
    assert (page.path, deeds(world)) == ("/operator/proof", [])

    page = page.submit(page.all("main button")[0])
    assert page.submit("Продолжить", code="000").status_code == 400
    page = page.submit("Продолжить", code=world.last_code(operator.phone))
    assert page.heading == button
    assert page.submit(button, reason="Обращение 7", **typed).status_code == 200
    assert [reason for _, reason in deeds(world)] == ["Обращение 7"]


def test_a_link_signs_in_once_and_the_company_sees_that_it_was_issued(
    world, agency, console, manager
):
    page = find(console, manager.phone).click(WAY_TO[LINK]).double_tap(LINK, reason="Нет SMS")

    link = page.html.select_one("#link")["value"].removeprefix(world.settings.base_url)
    assert world.browser().get(link).submit("Продолжить").path == agency.url
    assert not console.open(page.url).html.select("#link")
    activity = world.browser(agency.owner).get(f"{agency.url}/activity")
    assert activity_lines(activity)[0].startswith("Выдана ссылка для входа: Борис")
    assert activity.text.count("Выдана ссылка") == 1
    assert "Нет SMS" not in activity.text


def test_moving_a_stolen_account_ends_its_keys(world, agency, console):
    api, phone = key_api(world, agency), world.phone()
    page = find(console, agency.owner.phone).click(WAY_TO[MOVE])
    assert page.submit(MOVE, phoneNumber=world.user().phone, reason="Кража").status_code == 409

    page.submit(MOVE, phoneNumber=phone, reason="Кража")

    assert api.get(INVITATIONS).status_code == 401
    assert world.user(phone).id == agency.owner.id
    world.user(agency.owner.phone)  # the old number has passed to someone else
    with world.unchanged():
        assert page.submit(MOVE, phoneNumber=world.phone(), reason="Кража").status_code == 409


def test_erasure_acts_on_what_it_listed_and_leaves_no_phone_in_the_log(
    world, agency, console, manager
):
    assert "единственный владелец" in find(console, agency.owner.phone).click(WAY_TO[ERASE]).text
    page = find(console, manager.phone).click(WAY_TO[ERASE])
    world.invite(world.company(), manager.phone)
    with world.unchanged():
        page = page.submit(ERASE, reason=f"Заявление с {manager.phone}")
    assert page.status_code == 409

    page.submit(ERASE)

    assert manager.phone[2:] not in str(world.rows("SELECT * FROM identity.operator_log"))
    log = console.get("/operator/log").text
    assert "Данные удалены" in log
    assert "Борис" not in log


def test_adding_an_owner_needs_a_fresh_proof(world, agency, operator, console, travel):
    page = console.get(f"/operator/companies/{agency.id}")
    travel(minutes=11)
    with world.unchanged():
        page = page.submit("Добавить владельца", phoneNumber=operator.phone)
    assert page.path == "/operator/proof"


def test_an_operator_does_not_erase_themselves(operator, console):
    assert "другого оператора" in find(console, operator.phone).click(WAY_TO[ERASE]).text


def test_no_spelling_of_a_phone_enters_the_log(world, console, manager):
    for written in ("8.916.123.45.67", "8/916/123/45/67", "2026-12-27 89161234567"):
        find(console, manager.phone).click(WAY_TO[LINK]).submit(LINK, reason=f"с {written}")
    assert {reason for _, reason in deeds(world)} == {"с ***4567"}


def test_nobody_edits_the_log(world, operator):
    for statement in (
        "UPDATE identity.operator_log SET reason = ''",
        "DELETE FROM identity.operator_log",
    ):
        with pytest.raises(DBAPIError, match="only added to"):
            world.rows(statement)


def test_each_decision_is_in_the_log_and_in_the_companys_activity(world, agency, console):
    page = console.get(f"/operator/companies/{agency.id}")
    assert page.submit("Сохранить лимит", invitesPerDay="много").status_code == 400
    page = page.submit("Сохранить лимит", invitesPerDay="1 500")
    page = page.submit("Добавить владельца", phoneNumber=world.phone(), name="Ян")
    page = page.submit("Заблокировать", reason="Долг").submit("Разблокировать")
    page = page.submit("Снять отметку о проверке")

    logged = page.click("Действия операторов с этой компанией").all("li > b")
    activity = world.browser(agency.owner).get(f"{agency.url}/activity")
    assert len(logged) == 5
    assert logged == activity.all(".what b")
    assert activity.text.count("оператор портала") == 5


def test_sms_parts_by_month_as_a_chart_and_a_csv(world, agency, console):
    world.owner_api(agency).patch(COMPANY, name="=1+1")
    for days_ago, count in ((0, 2), (62, 1), (400, 1)):
        with clock.set_back(timedelta(days=days_ago)):
            for _ in range(count):
                world.invite(agency)
            world.work()

    page = console.get(f"/operator/companies/{agency.id}")

    assert [parts for parts in page.all("tr > td:last-child") if parts != "0"] == ["2", "4"]
    _, earlier, latest = page.click("CSV").text.splitlines()
    assert latest.endswith(f";{agency.id};{clock.now():%Y-%m};2;4")
    assert not earlier.startswith("=")


@pytest.mark.parametrize(
    ("action", "words"), [("create", "ни найти, ни создать"), ("write", "запрещено писать")]
)
def test_a_topic_that_kafka_refuses_needs_attention_while_kafka_is_on(
    world, console, action, words
):
    with world.transaction():
        start_reader(KAFKA)
        note_obstacles(KAFKA, [{"topic": "pin.a-topic", "action": action, "cause": "an ACL"}])
    assert not console.open("/operator").all("main .error")

    world.configure(kafka_bootstrap_servers=("127.0.0.1:1",))

    (notice,) = console.open("/operator").all("main .error")
    assert words in notice
    assert "pin.a-topic. Ответ Kafka: an ACL" in notice


def test_a_held_queue_and_a_lagging_reader_need_attention(world, agency, console, travel):
    assert not console.open("/operator").all("main .error, main .warning")
    world.invite(agency)
    with world.transaction():
        hold_queue("no money", "file")
    travel(minutes=5)

    text = console.get("/operator").text

    assert "no money" in text
    assert "«webhooks» отстаёт на 5 мин" in text
