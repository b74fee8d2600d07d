"""A manager vouches, the person proves, an operator approves, and the account keeps its id."""

from urllib.parse import urlsplit

import pytest

from portal.retention.erasure import erase_person
from tests.support.apps import with_back_channel
from tests.support.staff import (
    STAFF,
    figures,
    merge,
    pause,
    report_lost,
    resume,
    staff_record,
    trade_code,
)
from tests.support.system_roles import AGENT_ROLE_ID
from tests.support.team import MEMBERS, new_events, remove, roles_held

pytestmark = pytest.mark.slow

OLD, NEW = "+79123456789", "+79265550199"
APPROVE = "Одобрить новый номер"


@pytest.fixture
def api(world, agency):
    return world.owner_api(agency)


@pytest.fixture
def anna(world, agency):
    person = world.user(OLD, "Анна Соколова")
    world.api(person).accept(world.invite(agency, OLD, externalId="17"))
    return person


@pytest.fixture
def console(world):
    return world.browser(world.operator())


@pytest.fixture
def link(api, anna):
    made = report_lost(api, anna, NEW)
    assert made.status_code == 201
    return urlsplit(made.json["link"]).path


def prove(world, link):
    page = world.browser().get(link).submit("Получить код на +7***0199")
    return page.submit("Продолжить", code=world.last_code(NEW))


def member(api, person):
    return api.get(f"{MEMBERS}/{person.id}").json


def test_from_the_report_to_signing_in_with_the_new_number(world, api, anna, link, console):
    assert member(api, anna)["paused"] is True
    assert world.sms(NEW)[0].endswith(link)
    assert "Анна" not in console.open("/operator").text, "nothing is proven yet"

    waiting = prove(world, link)
    assert waiting.client.get("/account").path == "/sign-in"
    assert member(api, anna)["phoneNumber"] == OLD, "a company moves no account"
    page = console.get("/operator").click("Анна Соколова")
    assert "Поручитель Ольга" in page.text
    page.double_tap(APPROVE, reason="Позвонил ей")

    after = member(api, anna)
    assert (after["phoneNumber"], after["paused"], after["externalId"]) == (NEW, False, "17")
    assert "Ваш номер изменён" in world.sms(NEW)[-1]
    assert trade_code(world, NEW).json["userId"] == str(anna.id)


def test_the_same_number_again_sends_no_second_sms(world, api, anna, link):
    assert report_lost(api, anna, NEW).json["link"].endswith(link)
    assert len(world.sms(NEW)) == 1


@pytest.mark.parametrize("ending", ["resumed", "refused", "another number", "a week"])
def test_an_ended_request_moves_nothing(world, api, anna, link, console, travel, ending):
    prove(world, link)
    page = console.get("/operator").click("Анна Соколова")
    if ending == "resumed":
        resume(api, anna)
        pause(api, anna)
    elif ending == "refused":
        page.submit("Отказать", reason="Не дозвонился")
    elif ending == "another number":
        report_lost(api, anna, world.phone())
    else:
        world.rows("UPDATE identity.recovery_requests SET expires_at = now()")
    assert "больше не действует" in page.submit(APPROVE, reason="Да").response.text
    assert member(api, anna)["phoneNumber"] == OLD


def test_a_managers_own_pause_outlasts_the_new_number(world, api, anna, console):
    pause(api, anna, reason="Спор")
    prove(world, urlsplit(report_lost(api, anna, NEW).json["link"]).path)
    console.get("/operator").click("Анна Соколова").submit(APPROVE, reason="Да")
    assert (member(api, anna)["phoneNumber"], member(api, anna)["paused"]) == (NEW, True)


def test_an_account_on_the_new_number_is_merged_in_once_the_operator_has_seen_it(
    world, agency, api, anna, link, console
):
    prove(world, link)
    unaware = console.get("/operator").click("Анна Соколова")
    second = world.member(agency, agency.manager_role_id, person=world.user(NEW, "Аня"))
    aware = unaware.submit(APPROVE, reason="Да")
    assert "уже есть учётная запись: Аня" in aware.text
    aware.submit(APPROVE, reason="Да")

    assert (member(api, anna)["phoneNumber"], member(api, anna)["paused"]) == (NEW, False)
    assert roles_held(world, agency, anna) == {AGENT_ROLE_ID, agency.manager_role_id}
    assert api.get(f"{MEMBERS}/{second.id}").status_code == 404


class TestMerging:
    def test_keeps_both_histories_and_tells_the_feed(self, world, agency, anna, run):
        drop, elsewhere = world.user(NEW, "Аня"), world.company()
        world.api(drop).accept(world.invite(elsewhere, NEW, externalId="42"))
        before, old_token = figures(world, elsewhere), world.api(drop)

        with new_events(world) as events:
            run("user", "merge", str(anna.id), str(drop.id))

        kept = member(world.owner_api(elsewhere), anna)
        assert (kept["externalId"], kept["phoneNumber"], kept["roleIds"]) == (
            "42",
            OLD,
            [str(AGENT_ROLE_ID)],
        )
        assert figures(world, elsewhere) == before
        told = [e.payload for e in events if "user-changed" in e.type]
        assert [(p["id"], p["mergedIntoUserId"]) for p in told] == [(str(drop.id), str(anna.id))]
        places = {
            e.payload["userId"]: e.payload["status"] for e in events if "agent-membership" in e.type
        }
        assert places == {str(anna.id): "Active", str(drop.id): "Ended"}
        assert old_token.get("/me").status_code == 401
        page = world.browser(elsewhere.owner).get(f"{elsewhere.url}/team/{anna.id}")
        assert "Приглашение принято" in page.text

    def test_signs_the_other_account_out_of_apps_which_then_get_the_kept_id(self, world, anna):
        elsewhere, drop = world.company(), world.user(NEW, "Аня")
        world.api(drop).accept(world.invite(elsewhere, NEW, externalId="42"))
        with with_back_channel(world, elsewhere) as crm:
            tokens = crm.sign_in(world.browser(drop))
            merge(world, anna, drop)
            world.work()

            assert [logout["sub"] for logout in crm.logouts] == [str(drop.id)]
            assert crm.is_shut_out(tokens)
            claims = crm.userinfo(crm.sign_in(world.browser(anna))).json
            assert (claims["sub"], claims["external_id"]) == (str(anna.id), "42")

    def test_removing_the_kept_account_takes_back_what_the_other_gave(
        self, world, agency, api, anna
    ):
        managing = {"targetRoleId": str(agency.manager_role_id)}
        drop = world.member(agency, agency.manager_role_id)
        sent = world.invite(agency, by=drop, **managing)
        staff_record(world, agency, by=drop, **managing)

        def what_waits():
            (record,) = api.get(STAFF).json["items"]
            return world.invitation(sent).status, record["targetRoleId"]

        merge(world, anna, drop)
        assert what_waits() == ("Pending", str(agency.manager_role_id))
        remove(api, anna)
        assert what_waits() == ("Revoked", str(AGENT_ROLE_ID))

    def test_passes_on_a_sole_ownership(self, world, anna, run):
        own = world.company(owner=(drop := world.user()))
        run("user", "merge", str(anna.id), str(drop.id))
        assert world.api(anna, own).invite(world.phone()).status_code == 201

    def test_in_the_console_shows_the_other_account_first(self, world, agency, anna, console):
        world.member(agency, person=world.user(NEW, "Аня"))
        person = console.get("/operator/people").submit("Найти", phoneNumber=OLD)
        shown = person.click("Присоединить другую учётную запись").submit("Найти", phoneNumber=NEW)
        assert (figures(world, agency)[0], "Аня" in shown.text) == (3, True)
        shown.submit("Присоединить другую учётную запись", reason="Один человек")
        assert figures(world, agency)[::2] == (2, 0)

    def test_erasure_reaches_the_merged_account(self, world, agency, anna, run):
        drop = world.member(agency, person=world.user(NEW, "Аня"))
        run("user", "merge", str(anna.id), str(drop.id))
        with world.transaction():
            erase_person(OLD)
        tables = ("users", "agent_memberships", "company_invitations", "events", "former_phones")
        stored = str([world.rows(f"SELECT * FROM identity.{table}") for table in tables])
        assert [text for text in (OLD, NEW, "Аня", "Анна") if text in stored] == []
