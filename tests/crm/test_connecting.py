import pytest

from portal.companies.access import Actor
from portal.console.account_recovery import recover_account
from portal.console.secret_key import change_key
from portal.retention.company_closing import close_company
from tests.support.bitrix24 import SECRET, running_bitrix24
from tests.support.system_roles import OWNER_ROLE_ID
from tests.support.team import HIRING, INTEGRATIONS, remove, set_roles


def connections(world):
    return world.rows("SELECT * FROM integrations.crm_connections")


@pytest.mark.parametrize("ending", ["", "/", "/profile.json", "/user.get.json?ID=1"])
def test_the_address_is_taken_as_people_copy_it(crm, b24, ending):
    page = crm.connect(f" {b24.webhook_url.rstrip('/')}{ending} ")

    assert page.heading == "Сопоставление с Битрикс24"


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"is_admin": False}, "не администратор"),
        ({"scopes": {"user"}}, "не хватает прав"),
        ({"scopes": {"user_basic", "department"}}, "не хватает прав"),
        ({"is_paid": False}, "платном тарифе"),
        ({"is_paid": False, "unpaid_status": 401}, "платном тарифе"),
        ({"_is_expired": True}, "истёк или удалён"),
    ],
)
def test_a_webhook_that_would_not_work_is_refused_with_what_to_do(world, crm, b24, fault, words):
    vars(b24).update(fault)

    assert words in crm.connect().all(".fault")[0]
    assert connections(world) == []


def test_another_site_or_a_wrong_address_is_refused(crm, b24):
    for body in ("<html>", {"result": []}, {"result": {"ADMIN": True, "ID": "x"}}, "[1]"):
        b24.fail_next("profile", 200, body)
        assert "не отвечает" in crm.connect().all(".fault")[0]
    assert "Вставьте адрес вида" in crm.connect(b24.webhook_url.split("/rest")[0]).text


@pytest.mark.slow
def test_it_is_behind_the_webhooks_address_guard(world, crm, b24, owner):
    crm.start()
    world.configure(webhooks_allow_private=False)
    b24.calls.clear()

    assert crm.connect(b24.webhook_url.replace("http:", "https:")).status_code == 400
    crm.hire()
    crm.work()
    assert (b24.calls, "не отвечает" in crm.page().text) == ([], True)


@pytest.mark.slow
def test_the_secret_is_neither_stored_shown_nor_logged(world, agency, crm, b24, capfd, caplog):
    crm.start()
    b24.fail_next("user.add", 500, f"<p>{b24.webhook_url}</p>")
    crm.hire()
    crm.work()

    pages = (crm.url, f"{crm.url}/address", f"{crm.url}/matches", f"{agency.url}/activity")
    seen = [crm.browser.open(url).response.text for url in pages]
    seen += [str(connections(world)), str(world.events()), *capfd.readouterr(), caplog.text]
    assert "crm.turn" in str(seen)
    assert SECRET not in str(seen)


def test_only_an_owner_connects_or_matches(world, agency, started):
    browser = world.browser(world.member(agency, world.role(agency, HIRING, INTEGRATIONS)))

    assert "Сопоставление" not in browser.open(started.url).text
    for path in ("address", "matches", "again", "disconnect", "staff"):
        assert browser.post(f"{started.url}/{path}").status_code == 403


@pytest.mark.slow
def test_another_account_needs_the_first_disconnected_and_its_old_page_does_nothing(world, crm):
    old = crm.connect()
    with running_bitrix24() as other:
        assert "сначала отключите" in crm.connect(other.webhook_url).text
        crm.browser.open(f"{crm.url}/address").submit("Отключить")
        crm.connect(other.webhook_url)

        old.submit("Сохранить и запустить")
    assert connections(world)[0].after_position is None


@pytest.mark.slow
def test_disconnecting_names_the_dismissals_that_are_left(started, b24, owner):
    anna = started.hire()
    started.work()
    remove(owner, anna)
    page = started.browser.open(f"{started.url}/address")
    assert "Ждут увольнения в Битрикс24: 1" in page.text

    page.double_tap("Отключить")
    started.work()
    assert started.user()["ACTIVE"]


def test_closing_the_company_dismisses_nobody(world, agency, started):
    started.hire()
    started.work()

    with world.transaction():
        close_company(Actor(agency.owner.id, agency.id), {"name": "Дом у реки"})
    started.work()
    assert (started.user()["ACTIVE"], connections(world)) == (True, [])


@pytest.mark.slow
@pytest.mark.parametrize("what", ["removed", "stolen"])
def test_an_address_from_someone_no_longer_trusted_gets_dismissals_and_no_newcomers(
    world, agency, started, owner, what
):
    anna, heir = started.hire(), world.member(agency)
    started.work()
    set_roles(owner, heir, OWNER_ROLE_ID)
    boris = started.hire("Борис Ким", "boris@example.com")
    api, started.browser = world.api(heir, agency), world.browser(heir)
    if what == "removed":
        remove(api, agency.owner)
    else:
        with world.transaction():
            recover_account(agency.owner.id, world.phone(), end_integrations=True)
    remove(api, anna)
    started.work()

    assert (started.user()["ACTIVE"], len(started.b24.users)) == (False, 2)
    assert "заново вставить адрес" in started.on_the_members_page(boris)
    started.connect()
    started.work()
    assert started.user("boris@example.com")["ACTIVE"]


@pytest.mark.slow
def test_after_a_change_of_the_secret_key_it_asks_for_the_address(world, agency, started):
    anna = started.hire()
    world.configure(secret_key="another key that only tests use")
    with world.transaction():
        assert change_key().crm_addresses_lost == 1
    started.browser = world.browser(agency.owner)
    started.work()
    assert "Вставьте адрес заново" in started.on_the_members_page(anna)

    started.connect()
    started.work()
    assert started.user()["ACTIVE"]
