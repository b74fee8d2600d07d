import pytest

from portal.companies.errors import RoleNotAssignable
from portal.retention.erasure import erase_person
from portal.sms.outcomes import Reason
from portal.sms.stops import begin_stop
from tests.support.api import COMPANY, INVITATIONS, ApiClient, problem
from tests.support.inbound_hooks import HOOKS, InboundHook
from tests.support.integrations import company_key
from tests.support.offices import manager_of, office
from tests.support.races import at_once
from tests.support.team import HIRING, INTEGRATIONS, edit_role, remove

WAITING = "/invitations/waiting"


def waiting(browser, agency):
    return browser.open(agency.url + WAITING).all(".rows .caution")


def test_it_invites_on_its_own_terms_and_is_named_as_the_sender(world, agency, olga):
    role_id, centre, phone = world.role(agency), office(world, agency, "Центр"), world.phone()
    hook = InboundHook(world, agency, targetRoleId=str(role_id), officeId=centre)

    made = world.invitation(hook.send(phone))

    assert (made.target_role_id, str(made.office_id)) == (role_id, centre)
    assert (made.source, len(world.sms(phone))) == ("InboundHook", 1)
    assert "хук «Анкета»" in olga.open(f"{agency.url}/invitations/{made.id}").text


def test_repeats_and_duplicates_get_the_same_id_and_no_second_sms(world, agency, hook):
    phone, by_hand = world.phone(), world.phone()
    earlier = world.invite(agency, by_hand, targetRoleId=agency.manager_role_id)

    assert len(set(at_once(*[lambda: hook.send(phone)] * 3))) == 1
    assert hook.send(by_hand) == str(earlier)
    assert sorted(hook.outcomes) == ["Duplicate", "Invited", "Repeat", "Repeat"]
    assert [len(world.sms(each)) for each in (phone, by_hand)] == [1, 1]


def test_a_lead_with_an_id_is_a_repeat_even_after_its_answer(world, hook, travel):
    person = world.user(name="Анна")
    world.api(person).accept(first := hook.send(person.phone, id="7"))
    travel(days=3)

    assert (hook.send(person.phone, id="7"), hook.send(person.phone)) == (first, None)
    assert hook.outcomes == ["Invited", "Repeat", "Member"]


@pytest.fixture
def doubtful(world, agency, owner):
    """A phone for each thing that the form would warn of, and its words."""
    removed, left = world.member(agency), world.member(agency, name="Анна Соколова")
    declined, stopped = world.user(), world.user()
    remove(owner, removed, reason="Уводил клиентов")
    world.api(left).call("DELETE", f"/me/memberships/{agency.id}")
    world.ended_invitation(agency, declined, "Declined")
    world.ended_invitation(agency, revoked := world.user(), "Revoked")
    world.ended_invitation(agency, stopped, "Expired")
    with world.transaction():
        begin_stop(stopped.phone, agency.id, Reason.OPTED_OUT)
    return {
        removed.phone: "Уводил клиентов",
        left.phone: "предупреждение",
        declined.phone: "отклонено",
        revoked.phone: "отозвано",
        stopped.phone: "SMS",
        "+4915112345678": "Иностранный номер",
        "+77011234567": "Иностранный номер",
    }


@pytest.mark.slow
def test_whatever_the_form_would_warn_of_waits_once_for_a_manager(
    world, agency, hook, doubtful, olga
):
    with world.unchanged():
        assert {hook.send(phone, name="Борис Ким") for phone in [*doubtful] * 2} == {None}

    for words, shown in zip(doubtful.values(), waiting(olga, agency), strict=True):
        assert words in shown
    assert "7 человек из форм" in olga.open(agency.url).text


@pytest.mark.slow
def test_a_manager_invites_through_the_forms_check_page_or_passes_over(world, agency, hook, olga):
    person = world.member(agency, name="Анна Соколова")
    remove(world.owner_api(agency), person, reason="Опаздывала")
    hook.send(person.phone, name="Анна Соколова", id="7")
    hook.send("+4915112345678", name="Jürgen")

    page = olga.open(agency.url + WAITING)
    check = page.click("Пригласить… Анна Соколова")
    assert "Опаздывала" in check.text
    check.submit("Отправить приглашение")
    page.double_tap("Не приглашать: Jürgen")

    (made,) = world.owner_api(agency).get(INVITATIONS, status="Pending").json["items"]
    assert (made["phoneNumber"], made["externalId"]) == (person.phone, "7")
    assert "Никто не ждёт" in page.click("Пригласить… Jürgen").text


def test_a_mistyped_number_waits_for_a_manager_to_mend_it(agency, hook, olga):
    assert {hook.post(data={"phone": "8916123456", "name": "Анна"}).status_code for _ in "ab"} == {
        400
    }

    assert waiting(olga, agency) == ["Номер не читается: 8916123456"]
    assert "Анна" in olga.open(hook.page_url).all("#list .named")
    form = olga.open(agency.url + WAITING).click("Пригласить… Анна")
    assert form.html.select_one("[name=phoneNumber]")["value"] == "8916123456"


def test_a_robots_retry_does_not_undo_a_managers_no(world, agency, olga, travel):
    hook, phone = InboundHook(world, agency, invitesPerDay=1), world.phone()
    hook.send(world.phone())
    hook.post(data={"phone": phone, "name": "Анна"})
    olga.open(agency.url + WAITING).submit("Не приглашать: Анна")
    travel(days=1)

    assert (hook.send(phone, name="Анна"), world.sms(phone)) == (None, [])


def test_a_limited_manager_sees_only_those_of_their_offices_hooks(world, agency, hook):
    centre = office(world, agency, "Центр")
    hook.send("+4915112345678")
    InboundHook(world, agency, officeId=centre).send("+4915112345679", name="Jürgen")

    page = world.browser(manager_of(world, agency, centre)).open(agency.url + WAITING)
    assert page.all(".rows b") == ["Jürgen"]


def test_past_its_limit_it_refuses_and_the_lead_waits(world, agency, olga, travel):
    hook, late = InboundHook(world, agency, invitesPerDay=1), world.phone()
    first = hook.send(phone := world.phone())

    refused = hook.post(data={"phone": late})
    assert (problem(refused), "Retry-After" in refused.headers) == ((429, "RATE_LIMITED"), True)
    assert (hook.send(phone), waiting(olga, agency)) == (first, ["Дневной лимит был исчерпан"])

    travel(days=1)
    assert (bool(hook.send(late)), waiting(olga, agency)) == (True, [])


def test_the_companys_limit_holds_too_and_spends_none_of_the_hooks(world, agency, hook, olga):
    world.configure(invites_per_day=1)
    hook.send(world.phone())

    assert hook.post(data={"phone": world.phone()}).status_code == 429
    assert "1 из 100" in olga.open(hook.page_url).text


def test_a_flood_of_any_calls_is_cut_off(world, agency):
    hook = InboundHook(world, agency, invitesPerDay=1)
    hook.post()
    world.rows("UPDATE identity.daily_counts SET used = 105 WHERE name LIKE 'hook calls:%'")

    assert (hook.post().status_code, len(hook.outcomes)) == (429, 1)


def test_its_role_manages_nothing_then_or_later(world, agency, owner, olga):
    managing = {"name": "Анкета", "targetRoleId": str(agency.manager_role_id)}
    assert problem(owner.post(HOOKS, managing)) == (403, RoleNotAssignable.code)

    hook = InboundHook(world, agency, targetRoleId=str(role_id := world.role(agency)))
    edit_role(owner, role_id, HIRING)
    assert hook.send(world.phone()) is None
    assert "Роль или офис" in waiting(olga, agency)[0]


def test_it_outlives_its_maker_and_ends_when_deleted(world, agency, owner):
    maker = world.member(agency, world.role(agency, HIRING, INTEGRATIONS))
    hook = InboundHook(world, agency, by=maker)
    remove(owner, maker)
    assert hook.send(world.phone())

    assert owner.call("DELETE", f"{HOOKS}/{hook.id}").status_code == 204
    assert problem(hook.post(data={"phone": world.phone()}))[0] == 404
    assert owner.get(HOOKS).json["items"] == []


def test_its_secret_is_no_key_and_a_key_is_no_hook(world, agency, hook, owner):
    secret, key = hook.path.rpartition("/")[2], company_key(world, agency).secret
    assert ApiClient(world.app, secret).get(INVITATIONS).status_code == 401
    assert secret not in str(world.rows("SELECT * FROM identity.api_keys"))
    assert [k["name"] for k in owner.get(f"{COMPANY}/api-keys").json["items"]] == ["CRM"]

    hook.path = hook.path.replace(secret, key)
    assert hook.post(data={"phone": world.phone()}).status_code == 404


def test_a_suspended_company_invites_nobody(world, agency, hook):
    world.suspend(agency)

    assert problem(hook.post(data={"phone": world.phone()}))[1] == "IDENTITY_COMPANY_SUSPENDED"


@pytest.mark.slow
def test_erasure_finds_the_number_in_any_field_and_old_calls_go(world, agency, hook, owner, travel):
    foreign, unread = "+4915112345678", "+79161234567"
    hook.send(foreign)
    hook.post(data={"Контакт": "звонить на 8 (916) 123-45-67 вечером"})
    hook.send(world.phone())

    assert owner.post(f"{COMPANY}/erasures", {"phoneNumber": foreign}).json["hookCalls"] == 1
    with world.transaction():
        erase_person(unread)
    assert hook.outcomes == ["Invited"]

    travel(days=31)
    world.work()
    assert hook.outcomes == []


def test_a_shorter_term_for_candidates_holds_for_calls(world, agency, hook, travel):
    other = InboundHook(world, world.company())
    for each in (hook, other):
        each.send("+4915112345678")
    sql = "UPDATE identity.companies SET candidate_retention_days = 2 WHERE id = :id"
    world.rows(sql, id=agency.id)

    travel(days=3)
    world.work()
    assert (hook.outcomes, other.outcomes) == ([], ["Waiting"])
