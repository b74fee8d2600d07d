"""A staff record gives nothing until its person confirms, and claims or pesters nobody."""

from datetime import timedelta
from urllib.parse import urlsplit

import pytest

from portal.core import clock
from portal.retention.erasure import erase_person
from tests.support.api import problem
from tests.support.offices import office
from tests.support.races import at_once
from tests.support.staff import MY_STAFF, STAFF, confirm, figures, put_staff, staff_record
from tests.support.system_roles import AGENT_ROLE_ID, OWNER_ROLE_ID
from tests.support.team import MEMBERS, archive_role, kinds, new_events, remove, roles_held

ANNA = "+79123456789"
HER = {"phoneNumber": ANNA, "name": "Анна Соколова"}
YES = "Да, я здесь работаю"


@pytest.fixture
def api(world, agency):
    return world.owner_api(agency)


def link_of(api):
    return urlsplit(api.get(STAFF).json["items"][0]["link"]).path


def test_it_makes_no_account_role_event_or_sms_and_is_no_hire(world, agency, api):
    accounts, before = world.count("users"), figures(world, agency)
    with new_events(world) as events:
        (put,) = put_staff(api, HER | {"joinedAt": "2021-03-01"})

    assert put["result"] == "Created"
    assert (world.count("users"), world.sms(ANNA)) == (accounts, [])
    assert [event.type for event in events if event.type.startswith("pin.")] == []
    assert figures(world, agency) == (before[0] + 1, before[1], 0)


def test_confirming_opens_the_membership_with_all_that_the_record_had(world, agency, api):
    north = office(world, agency, "Север")
    details = {"officeId": north, "externalId": "17", "email": "Anna@Example.com"}
    record_id = staff_record(world, agency, ANNA, joinedAt="2021-03-01", **details)
    before, anna = figures(world, agency), world.user(ANNA)
    (mine,) = world.api(anna).get(MY_STAFF).json["items"]

    with new_events(world) as events:
        assert confirm(world.api(anna), record_id).status_code == 200

    member = api.get(f"{MEMBERS}/{anna.id}").json
    assert mine == {
        "staffRecordId": record_id,
        "companyId": str(agency.id),
        "companyName": "Дом у реки",
        "documents": [],
        "questions": [],
    }
    assert {name: member[name] for name in details} == details | {"email": "anna@example.com"}
    assert (member["name"], member["joinedAt"]) == ("Анна Соколова", "2021-02-28T21:00:00Z")
    assert {"agent-membership", "user-access"} <= {*kinds(events)}
    assert "company-invitation" not in kinds(events)
    assert (figures(world, agency), api.get(STAFF).json["items"]) == (before, [])


def test_only_the_phones_holder_confirms_and_only_once(world, agency):
    record_id, anna = staff_record(world, agency, ANNA), world.user(ANNA)
    strangers = (world.api(world.user()), world.owner_api(agency))
    with world.unchanged():
        assert {confirm(api, record_id).status_code for api in strangers} == {404}

    hers = [world.api(anna) for _ in range(4)]
    answers = at_once(*(lambda api=api: confirm(api, record_id).status_code for api in hers))
    assert sorted(answers) == [200, 409, 409, 409]


def test_putting_again_changes_only_what_differs(world, agency, api):
    north, boris = office(world, agency, "Север"), world.member(agency, name="Борис")
    him = {"phoneNumber": boris.phone, "name": "Борис"}
    put_staff(api, HER | {"joinedAt": "2021-03-01", "externalId": "17"})
    with world.unchanged():
        again = put_staff(api, HER | {"joinedAt": "01.03.2021"}, him)
    moved = {"officeId": north, "targetRoleId": str(agency.manager_role_id)}
    changed = put_staff(api, HER | moved, him | moved | {"joinedAt": "2020-01-10"})

    assert [each["result"] for each in again + changed] == ["Unchanged"] * 2 + ["Updated"] * 2
    (record,) = api.get(STAFF).json["items"]
    assert (record["officeId"], record["externalId"]) == (north, "17")
    assert api.get(f"{MEMBERS}/{boris.id}").json["officeId"] == north
    assert roles_held(world, agency, boris) == {AGENT_ROLE_ID}
    assert figures(world, agency)[:2] == (3, 1), "only the founder joined"


def test_a_bad_item_is_refused_by_itself(world, agency, api):
    def item(**fields):
        return {"phoneNumber": world.phone(), "name": "Вера", **fields}

    results = put_staff(
        api,
        *(HER, HER, item(phoneNumber="12"), item(name=""), item(email="vera@")),
        *(item(joinedAt="2199-01-01"), item(targetRoleId=str(OWNER_ROLE_ID)), "Вера"),
    )
    codes = [each.get("code") for each in results]
    assert codes == [
        None,
        *["ValidationError"] * 5,
        "IDENTITY_ASSIGNMENT_PLATFORM_SCOPE_FORBIDDEN",
        "ValidationError",
    ]


def test_it_spends_the_quota_of_invitations(world, agency, api):
    world.configure(invites_per_day=2)
    put_staff(api, HER)
    two_more = [{"phoneNumber": world.phone(), "name": "Вера"} for _ in range(2)]
    with world.unchanged():
        assert api.post(STAFF, {"items": two_more}).status_code == 429
    assert [api.invite(world.phone()).status_code for _ in range(2)] == [201, 429]


def test_whoever_declines_leaves_the_headcount_and_is_not_listed_again(world, agency, api):
    before, record_id = figures(world, agency), staff_record(world, agency, ANNA)
    assert world.api(world.user(ANNA)).post(f"{MY_STAFF}/{record_id}/decline").status_code == 200
    assert figures(world, agency) == before
    assert put_staff(api, HER)[0]["code"] == "IDENTITY_STAFF_RECORD_DECLINED"


@pytest.mark.slow
def test_one_code_and_one_tap_from_the_shared_link(world, agency, olga):
    staff_record(world, agency, ANNA)
    shared = olga.get(f"{agency.url}/team").html.select_one("#staff-link")["value"]
    page = world.browser().get(urlsplit(shared).path).submit("Получить код", phoneNumber=ANNA)
    page = page.submit("Продолжить", code=world.last_code(ANNA)).double_tap(YES)

    assert page.heading == "Вы в команде компании «Дом у реки»"
    assert len(world.sms(ANNA)) == 1
    assert "Анна Соколова" in olga.get(f"{agency.url}/team").all("td.who")[0]


def test_the_shared_link_sends_no_code_to_a_phone_that_is_not_listed(world, agency):
    staff_record(world, agency)
    world.browser().get(f"/s/{agency.id}").submit("Получить код", phoneNumber=ANNA)
    assert world.sms(ANNA) == []
    assert "нет в списке" in world.browser(world.user()).get(f"/s/{agency.id}").heading


@pytest.mark.slow
def test_texting_shows_its_cost_and_reaches_each_once_a_day(
    world, agency, api, olga, travel, midday
):
    staff_record(world, agency, ANNA)
    leaves = world.user()
    gone = staff_record(world, agency, leaves.phone)
    page = olga.get(f"{agency.url}/staff/text")
    assert page.all("form p")[1].endswith(" 4.")
    page.submit("Отправить SMS")
    confirm(world.api(leaves), gone)

    (text,) = world.sms(ANNA)
    assert text.endswith(link_of(api))
    assert world.sms(leaves.phone) == [], "they had confirmed before it went"
    assert "уже получали" in olga.get(f"{agency.url}/staff/text").text
    code = world.browser().get(link_of(api)).submit("Получить код на +7***6789")
    assert YES in code.submit("Продолжить", code=world.last_code(ANNA)).text


def test_a_report_stops_the_sms_reaches_the_operator_and_outlives_the_record(
    world, agency, api, olga
):
    record_id = staff_record(world, agency, ANNA)
    world.browser().get(link_of(api)).click("Пожаловаться").submit("Отправить жалобу")

    assert "отказались от ваших SMS" in olga.get(f"{agency.url}/staff/text").text
    assert "Дом у реки" in world.browser(world.operator()).get("/operator").text
    assert api.call("DELETE", f"{STAFF}/{record_id}").status_code == 204
    assert put_staff(api, HER)[0]["code"] == "IDENTITY_SMS_STOPPED"


def test_accepting_an_invitation_takes_the_record_over(world, agency, api):
    staff_record(world, agency, ANNA, externalId="17")
    before = figures(world, agency)
    anna = world.member(agency, person=world.user(ANNA))
    assert (figures(world, agency), api.get(STAFF).json["items"]) == (before, [])
    assert api.get(f"{MEMBERS}/{anna.id}").json["externalId"] == "17"


@pytest.mark.parametrize("loss", ["its writer is removed", "its role is archived"])
def test_it_gives_no_role_that_has_been_taken_back(world, agency, api, loss):
    role_id = world.role(agency, "identity.users.manage")
    writer, anna = world.member(agency, agency.manager_role_id), world.user(ANNA)
    record_id = staff_record(world, agency, ANNA, by=writer, targetRoleId=str(role_id))
    remove(api, writer) if loss == "its writer is removed" else archive_role(api, role_id)

    assert confirm(world.api(anna), record_id).status_code == 200
    assert roles_held(world, agency, anna) == {AGENT_ROLE_ID}


def test_a_manager_in_an_office_manages_only_it_and_sees_only_its_staff(world, agency, api):
    north, south, anna = (
        office(world, agency, "Север"),
        office(world, agency, "Юг"),
        world.user(ANNA),
    )
    manages = {"targetRoleId": str(agency.manager_role_id), "officeId": north}
    confirm(world.api(anna), staff_record(world, agency, ANNA, **manages))
    southern = staff_record(world, agency, phone := world.phone(), officeId=south)
    hers = world.api(anna, agency)

    assert api.get(f"{MEMBERS}/{anna.id}").json["managesOfficeIds"] == [north]
    assert hers.get(STAFF).json["items"] == []
    with world.unchanged():
        assert problem(hers.call("DELETE", f"{STAFF}/{southern}"))[0] == 404
        assert put_staff(hers, {"phoneNumber": phone, "name": "Моя"})[0]["code"] == "FORBIDDEN"
    assert api.call("DELETE", f"/companies/my/offices/{south}").status_code == 409


def test_it_is_erased_with_the_person(world, agency):
    before = figures(world, agency)
    staff_record(world, agency, ANNA, externalId="таб-17", email="anna@example.com")
    with world.transaction():
        assert erase_person(ANNA).staff_records == 1
    stored = str(world.rows("SELECT * FROM identity.staff_records"))
    assert [text for text in (ANNA, "Анна", "анна", "таб-17", "anna@") if text in stored] == []
    assert figures(world, agency) == before


@pytest.mark.parametrize(("days_earlier", "is_a_hire"), [(5, True), (40, False)])
def test_a_start_date_shortly_before_accepting_leaves_a_hire_a_hire(
    world, agency, api, days_earlier, is_a_hire
):
    anna = world.member(agency)
    started = (clock.now() - timedelta(days=days_earlier)).date().isoformat()

    put_staff(api, {"phoneNumber": anna.phone, "name": "Анна", "joinedAt": started})

    hers = "SELECT is_joining FROM identity.team_spells p JOIN identity.agent_memberships m"
    rows = world.rows(f"{hers} ON m.id = p.membership_id WHERE user_id = :id", id=anna.id)
    assert [row.is_joining for row in rows] == [is_a_hire]
