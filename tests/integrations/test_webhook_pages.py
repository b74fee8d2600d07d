"""The worker runs only in tests whose webhook points at their own loopback server."""

import pytest

from portal.integrations.webhooks.endpoints import MAX_ENDPOINTS
from tests.support.fake_provider import Raw, Reply
from tests.support.integrations import (
    ACCESS_CHANGED,
    INVITATION_CHANGED,
    delivery_rows,
    receiving,
    webhook,
)
from tests.support.team import HIRING, INTEGRATIONS, remove

URL = "https://crm.example.test/hooks"


@pytest.fixture
def form(olga, agency):
    return olga.get(f"{agency.url}/integrations").click("Новый вебхук")


@pytest.fixture
def receiver(world, agency):
    with receiving(world, agency) as receiver:
        yield receiver


@pytest.fixture
def show(world, olga, receiver, travel):
    """The webhook's page, once the worker has caught up."""

    def page():
        travel(seconds=1)
        world.work()
        return olga.get(receiver.page_url)

    return page


def saved(world):
    return world.rows("SELECT url, event_types FROM integrations.webhook_endpoints")


def test_a_webhook_is_added_once_however_often_the_form_is_sent(world, form):
    first, second = (form.submit("Сохранить", url=URL, types=ACCESS_CHANGED) for _ in "12")

    assert (first.heading, first.path) == ("crm.example.test", second.path)
    assert saved(world) == [(URL, [ACCESS_CHANGED])]
    assert f"{URL} Изменение доступа Включён" in first.click("Все интеграции").text


def test_the_form_names_every_fault_and_keeps_what_was_typed(world, form):
    with world.unchanged():
        private = form.submit("Сохранить", url="https://10.0.0.1/", types=ACCESS_CHANGED)
        both = form.submit("Сохранить", url="crm\0", types=[])
        unknown = form.submit("Сохранить", url=URL, types="portal.role-changed")

    assert private.all(".fault") == ["Адрес должен быть доступен из интернета"]
    assert private.value("url") == "https://10.0.0.1/"
    assert [box["value"] for box in private.html.select("[checked]")] == [ACCESS_CHANGED]
    assert [(p.status_code, len(p.all(".fault"))) for p in (both, unknown)] == [(400, 2), (400, 1)]


def test_a_company_has_only_so_many(world, agency, form):
    for number in range(MAX_ENDPOINTS):
        webhook(world, agency, f"{URL}/{number}")

    assert "Сначала удалите один" in form.submit("Сохранить", url=URL).text
    assert len(saved(world)) == MAX_ENDPOINTS


def test_changing_it_keeps_the_secret_and_each_has_its_own(world, form):
    page = form.submit("Сохранить", url=URL)
    settings = page.click("Изменить")
    changed = settings.submit("Сохранить", url=f"{URL}/2", types=INVITATION_CHANGED)
    assert saved(world) == [(f"{URL}/2", [INVITATION_CHANGED])]

    another = form.submit("Сохранить", url=URL)

    before, after, other = (p.html.select_one("#secret")["value"] for p in (page, changed, another))
    assert before == after != other


def test_a_double_tap_replaces_the_secret_once(form):
    page = form.submit("Сохранить", url=URL)
    assert not page.html.select("form #secret"), "Enter in the field would press the button"

    first, second = (page.submit("Заменить секрет") for _ in "12")

    assert first.html.select_one("#secret") == second.html.select_one("#secret")
    assert "Прежний секрет тоже действует до" in second.text


@pytest.mark.slow
def test_the_log_shows_the_result_of_a_test_but_never_the_answers_body(receiver, show):
    receiver.server.reply(Reply("an inner page", 403), Raw())
    for _ in range(3):
        waiting = show().submit("Отправить тест")
    assert waiting.html.select("[data-poll]")

    page = show()

    assert page.all("td.state") == ["Доставлено", "Не доставлено", "Не доставлено"]
    results = [cell.partition(" попытка")[0] for cell in page.all("td.detail")]
    assert results == ["HTTP 204", "Не удалось соединиться", "HTTP 403"]
    assert "an inner page" not in page.response.text
    assert not page.html.select("[data-poll]")


@pytest.mark.slow
def test_tests_are_limited(world, show):
    page = show()
    statuses = [page.submit("Отправить тест").status_code for _ in range(11)]

    assert (statuses, len(delivery_rows(world))) == ([200] * 10 + [429], 10)


@pytest.mark.slow
def test_a_delivered_event_can_be_sent_again_with_the_same_id(world, agency, receiver, show):
    world.invite(agency)

    show().submit("Повторить")

    assert show().all("td.state") == ["Доставлено"]
    first, second = receiver.taken
    assert first == second


@pytest.mark.slow
def test_all_the_undelivered_can_be_sent_at_once(world, agency, receiver, show):
    world.invite(agency)
    show()
    receiver.fail()
    world.invite(agency)
    world.invite(agency)
    show()
    world.rows(
        "UPDATE integrations.webhook_deliveries SET status = 'Failed' WHERE http_status = 500"
    )
    page = show()
    assert "Сбои" in page.text
    receiver.recover()

    page.submit("Отправить недоставленные (2)")

    assert show().all("td.state") == ["Доставлено"] * 3
    assert (len(receiver.taken), "Сбои" in show().text) == (3, False)


@pytest.mark.slow
def test_another_companys_delivery_cannot_be_replayed_through_ones_own_webhook(
    world, olga, receiver, show
):
    rival = world.company()
    with receiving(world, rival) as theirs:
        world.invite(rival)
        world.work()
        olga.post(f"{receiver.page_url}/replay/{delivery_rows(world)[0].id}")
        show()

    assert (len(theirs.taken), receiver.taken) == (1, [])


@pytest.mark.slow
def test_events_wait_while_it_is_off(world, agency, receiver, show):
    show().submit("Выключить")
    invitation_id = world.invite(agency)
    page = show()
    assert (len(page.all("td.state")), receiver.taken) == (1, [])

    page.submit("Включить")
    show()

    assert receiver.subjects == [str(invitation_id)]


def test_the_page_warns_when_whoever_set_it_up_has_gone(world, agency, olga):
    anna = world.member(agency, world.role(agency, HIRING, INTEGRATIONS))
    webhook(world, agency, URL, by=anna)
    remove(world.owner_api(agency), anna)

    page = olga.get(f"{agency.url}/integrations").click(URL)

    assert "Проверьте адрес и замените секрет" in page.text


@pytest.mark.slow
def test_a_long_log_has_pages(world, agency, olga, receiver, show):
    show().submit("Выключить")
    items = [{"phoneNumber": world.phone()} for _ in range(51)]
    world.configure(notifications="off")
    batch = "/companies/my/agent-invitations/batch"
    world.owner_api(agency).post(batch, {"items": items}, key="0" * 32)

    assert len(show().click("Показать более ранние").all("td.state")) == 1
    assert olga.get(f"{receiver.page_url}?cursor=forged").status_code == 400


def test_deleting_takes_its_log_and_is_in_the_history_without_the_token(world, agency, show):
    world.invite(agency)

    page = show().click("Изменить").submit("Удалить")

    assert (saved(world), delivery_rows(world)) == ([], [])
    history = page.click("Журнал").text
    assert "Вебхук удалён" in history
    assert "t0ken" not in history
