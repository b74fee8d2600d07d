"""A confirmation names every consequence, with counts, and acts only on what it listed."""

import pytest

from tests.support.api import INVITATIONS, problem
from tests.support.integrations import api_key, key_api, webhook
from tests.support.lists import invited, paste
from tests.support.system_roles import AGENT_ROLE_ID, OWNER_ROLE_ID
from tests.support.team import HIRING, INTEGRATIONS, roles_held, set_roles, statuses

REMOVE, LEAVE, SAVE_ROLES = "Исключить из команды", "Покинуть компанию", "Сохранить роли"
KEY_ENDS = "Ключи API, которые навсегда перестанут работать (1): CRM."
WEBHOOK_ENDS = "Вебхуки, которые будут выключены (1): crm.example.test."


@pytest.fixture
def role_id(world, agency):
    return world.role(agency, HIRING, INTEGRATIONS, name="Интегратор")


@pytest.fixture
def denis(world, agency, role_id):
    return world.member(agency, role_id, name="Денис")


@pytest.fixture
def crm(world, agency, denis):
    """Denis has a key and a webhook."""
    webhook(world, agency, "https://crm.example.test/hooks", by=denis)
    return key_api(world, agency, denis)


def warnings(page):
    return page.all(".notice.warning li")


@pytest.mark.slow
@pytest.mark.parametrize("meanwhile", [lambda w, a, d: w.invite(a, by=d), api_key])
def test_remove_does_nothing_if_there_is_more_to_it_by_now(world, agency, olga, denis, meanwhile):
    question = olga.get(f"{agency.url}/team/{denis.id}/remove")
    assert "Ни одно приглашение отозвано не будет" in question.text
    meanwhile(world, agency, denis)

    with world.unchanged():
        question = question.submit(REMOVE)

    assert "ничего не сделано" in question.text
    assert "Больше не в команде: Денис" in question.submit(REMOVE).text


@pytest.mark.slow
def test_an_old_remove_page_does_not_remove_someone_who_has_come_back(world, agency, olga, denis):
    old = olga.get(f"{agency.url}/team/{denis.id}/remove")
    old.submit(REMOVE)
    world.member(agency, person=denis)
    with world.unchanged():
        assert "ничего не сделано" in old.submit(REMOVE).text


@pytest.mark.slow
def test_remove_and_leave_name_the_keys_and_webhooks(world, agency, olga, denis, crm):
    own = world.browser(denis)
    with world.unchanged():
        assert warnings(olga.get(f"{agency.url}/team/{denis.id}/remove")) == [
            KEY_ENDS,
            WEBHOOK_ENDS,
        ]
        assert warnings(own.get(f"/account/leave/{agency.id}")) == [KEY_ENDS, WEBHOOK_ENDS]
    assert crm.get(INVITATIONS).status_code == 200


@pytest.mark.slow
@pytest.mark.parametrize(("keep", "then"), [([], "Revoked"), (["1"], "Pending")])
def test_leave_counts_the_invitations_and_can_keep_them(world, agency, denis, keep, then):
    sent = [world.invite(agency, by=denis) for _ in range(32)]
    question = world.browser(denis).get(f"/account/leave/{agency.id}")
    assert question.all("main h2") == [
        "Отправленные приглашения, которые будут отозваны, если их не оставить: 32"
    ]
    question.submit(LEAVE, keepSentInvitations=keep)
    assert statuses(world, *sent) == [then] * 32


@pytest.mark.slow
def test_a_demotion_asks_first_and_its_key_never_comes_back(world, agency, olga, denis, crm):
    form = olga.get(f"{agency.url}/team/{denis.id}")
    with world.unchanged():
        question = form.submit(SAVE_ROLES, roleIds=[str(AGENT_ROLE_ID)])
    assert warnings(question) == [KEY_ENDS, WEBHOOK_ENDS]

    question.submit(SAVE_ROLES)
    assert "CRM" not in " ".join(olga.open(f"{agency.url}/integrations").all(".rows b"))
    set_roles(world.owner_api(agency), denis, agency.manager_role_id)
    assert problem(crm.get(INVITATIONS)) == (401, "UNAUTHORIZED")


def test_a_key_that_loses_only_the_feed_is_said_to(world, agency, olga, role_id, crm):
    question = olga.get(f"{agency.url}/roles/{role_id}").submit("Сохранить", permissions=[HIRING])
    assert warnings(question) == [
        "Ключи API, которые больше не смогут читать ленту событий (1): CRM.",
        WEBHOOK_ENDS,
    ]
    question.submit("Сохранить")
    assert "Не может читать ленту событий" in olga.get(f"{agency.url}/integrations").text
    assert crm.get(INVITATIONS).status_code == 200


def test_a_change_with_no_side_effect_asks_nothing(world, agency, olga, denis):
    olga.get(f"{agency.url}/team/{denis.id}").submit(SAVE_ROLES, roleIds=[str(AGENT_ROLE_ID)])
    assert roles_held(world, agency, denis) == {AGENT_ROLE_ID}


def test_archiving_lists_the_invitations_and_notices_a_new_holder(world, agency, olga, role_id):
    world.invite(agency, "+79123456789", inviteeName="Анна", targetRoleId=role_id)
    with world.unchanged():
        question = olga.get(f"{agency.url}/roles/{role_id}").submit("Убрать в архив")
    assert question.all(".rows li") == ["Анна, +7 912 345-67-89 Интегратор"]

    world.member(agency, role_id)
    with world.unchanged():
        question = question.submit("Убрать в архив")
    assert "Те, у кого она есть (1)" in question.text
    assert question.submit("Убрать в архив").all("main .notice") == ["Роль убрана в архив"]


def test_the_only_owner_is_told_on_the_form(world, agency, olga, denis):
    url = f"{agency.url}/team/{agency.owner.id}"
    assert "единственный владелец" in olga.get(url).text
    set_roles(world.owner_api(agency), denis, OWNER_ROLE_ID)
    assert "единственный владелец" not in olga.open(url).text


def test_a_phone_change_counts_the_invitations_that_it_would_strand(world, agency, olga):
    assert not olga.open("/account/phone").all(".notice")
    for _ in range(2):
        world.invite(world.company(), agency.owner.phone)
    assert "на ваш нынешний номер: 2" in olga.get("/account/phone").all(".notice")[0]


class TestAList:
    @pytest.fixture
    def people(self, world):
        return [world.user() for _ in range(6)]

    @pytest.fixture
    def one_more(self, world, agency, olga, people):
        """The ids of five invitations, and the preview of the same list with a sixth person."""
        ids = [world.invite(agency, person.phone) for person in people[:5]]
        return ids, paste(olga, agency, *(person.phone for person in people))

    def test_sends_one_when_its_button_says_one(self, world, people, one_more):
        ids, preview = one_more
        for person, invitation_id in zip(people[:2], ids, strict=False):
            world.api(person).decline(invitation_id)
        assert "Приглашено: 1" in preview.submit("Отправить 1 приглашение").text
        assert len(invited(world)) == 6

    def test_sends_nothing_if_more_would_go_than_it_listed(self, world, agency, one_more):
        ids, preview = one_more
        world.owner_api(agency).revoke(ids[0])
        with world.unchanged():
            page = preview.submit("Отправить 1 приглашение")
        assert "Список изменился" in page.text
        assert page.all("[name=confirm]") == ["Отправить 2 приглашения"]

    def test_confirmed_in_a_second_tab_says_that_nothing_went(self, world, agency, olga, people):
        first = paste(olga, agency, *(person.phone for person in people[:5]))
        second, send = olga.get(first.path), "Отправить 5 приглашений"
        assert first.submit(send).all("td.verdict") == ["Приглашение создано"] * 5

        with world.unchanged():
            page = second.submit(send, targetRoleId=str(agency.manager_role_id))

        assert "сейчас ничего не отправлено" in page.text
        assert page.all("main .notice.success") == []
        assert world.rows("SELECT target_role_id FROM identity.import_drafts") == [(AGENT_ROLE_ID,)]

    def test_tells_the_rows_that_it_invited_from_the_others(self, one_more):
        result = one_more[1].submit("Отправить 1 приглашение")
        assert result.all("td.verdict") == ["Уже приглашён"] * 5 + ["Приглашение создано"]
