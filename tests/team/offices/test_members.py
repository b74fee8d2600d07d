"""A member's office, limit and spelling: in the API, events, tokens, erasure and the export."""

import json
from io import BytesIO
from uuid import uuid4
from zipfile import ZipFile

import pytest

from portal.core.db.session import Model
from portal.retention.erasure import erase_person
from tests.support.apps import Client
from tests.support.offices import ask_to_join, join_link, member_of, office
from tests.support.team import MEMBERS, new_events, remove


@pytest.fixture
def anna(world, agency, centre):
    return member_of(world, agency, centre, name="Анюта")


def told(events):
    return [(e.cause, e.payload) for e in events if e.type == "pin.identity.member-changed.v1"]


def found(api, search):
    return [member["name"] for member in api.get(MEMBERS, q=search).json["items"]]


@pytest.mark.parametrize(
    ("field", "shown_as", "cause"),
    [
        ("officeId", "officeId", "moved"),
        ("managesOfficeIds", "managesOfficeIds", "limit_set"),
        ("displayName", "name", "member_edited"),
    ],
)
def test_a_change_is_one_event_and_its_repeat_is_none(
    world, owner, manager, north, field, shown_as, cause
):
    value = {"officeId": north, "managesOfficeIds": [north], "displayName": "Орлов Д."}[field]
    with new_events(world) as events:
        changed = owner.patch(f"{MEMBERS}/{manager.id}", **{field: value}).json
    ((why, payload),) = told(events)
    assert (why, payload[shown_as], changed[shown_as]) == (cause, value, value)
    assert payload["version"] == changed["version"]
    with world.unchanged():
        assert owner.patch(f"{MEMBERS}/{manager.id}", **{field: value}).json == changed


def test_null_clears_each(owner, manager):
    url = f"{MEMBERS}/{manager.id}"
    owner.patch(url, displayName="Орлов Д.")
    member = owner.patch(url, displayName=None, officeId=None, managesOfficeIds=None).json
    assert [member[key] for key in ("name", "officeId", "managesOfficeIds")] == [
        "Дмитрий",
        None,
        None,
    ]


def test_a_bad_part_saves_none_of_a_change(world, owner, manager):
    foreign = office(world, world.company(), "Чужой")
    bad = [{"officeId": foreign}, {"officeId": "x"}, {"managesOfficeIds": [str(uuid4())]}]
    with world.unchanged():
        for fields in bad:
            refused = owner.patch(f"{MEMBERS}/{manager.id}", displayName="Орлов", **fields)
            assert refused.status_code == 400


def test_search_finds_the_companys_spelling_and_the_person_never_sees_it(world, owner, anna):
    owner.patch(f"{MEMBERS}/{anna.id}", displayName="Фёдорова Анна")
    assert found(owner, "федорова") == found(owner, "анюта") == ["Фёдорова Анна"]
    assert "Фёдорова" not in json.dumps(world.api(anna).get("/me").json, ensure_ascii=False)
    owner.patch(f"{MEMBERS}/{anna.id}", displayName=None)
    assert found(owner, "федорова") == []


def test_an_old_edit_form_undoes_no_move(world, agency, owner, anna, north):
    old_tab = world.browser(agency.owner).get(f"{agency.url}/team/{anna.id}/edit")
    owner.patch(f"{MEMBERS}/{anna.id}", officeId=north)
    with world.unchanged():
        merged = old_tab.submit("Сохранить", displayName="Фёдорова")
    merged.submit("Сохранить")
    member = owner.get(f"{MEMBERS}/{anna.id}").json
    assert (member["name"], member["officeId"]) == ("Фёдорова", north)


def test_an_app_is_told_the_office(world, agency, owner, anna, centre):
    app = Client(world, agency)
    tokens = app.sign_in(world.browser(anna))
    assert app.verified(tokens["id_token"])["office_id"] == centre
    world.owner_api(agency).patch(f"{MEMBERS}/{anna.id}", officeId=None)
    assert app.userinfo(tokens).json.keys() & {"sub", "office_id"} == {"sub"}


def everything_stored(world):
    tables = (table.fullname for table in Model.metadata.sorted_tables)
    return str(world.rows(" UNION ALL ".join(f"SELECT CAST(t AS text) FROM {t} t" for t in tables)))


def test_erasure_takes_the_spelling_the_reason_and_the_request(world, agency, owner, anna):
    owner.patch(f"{MEMBERS}/{anna.id}", displayName="Тайнова")
    remove(owner, anna, reason="Тайная причина")
    ask_to_join(world, join_link(world, agency), "Тайнова", anna.phone)
    assert "тайн" in everything_stored(world).lower()
    with world.transaction():
        erase_person(anna.phone)
    assert "тайн" not in everything_stored(world).lower()
    assert anna.phone not in everything_stored(world)


def test_erasure_finds_a_request_made_under_an_earlier_number(world, agency):
    person, new = world.user(), world.phone()
    ask_to_join(world, join_link(world, agency), "Тайнова", person.phone)
    world.change_phone(person, new)
    with world.transaction():
        erase_person(new)
    assert world.rows("SELECT status, name FROM identity.join_requests") == [("Withdrawn", None)]
    assert person.phone not in everything_stored(world)


@pytest.mark.slow
def test_erasure_finds_the_invitation_that_a_request_under_an_earlier_number_led_to(world, agency):
    person, new = world.user(), world.phone()
    ask_to_join(world, join_link(world, agency), "Тайнова", person.phone)
    queue = world.browser(agency.owner).get(f"{agency.url}/join-requests")
    queue.submit("Одобрить: Тайнова")
    world.change_phone(person, new)
    with world.transaction():
        erase_person(new)
    assert "тайнова" not in everything_stored(world).lower()


@pytest.mark.slow
def test_the_companys_export_has_offices_limits_and_moves(
    world, agency, owner, manager, anna, centre, north
):
    owner.patch(f"{MEMBERS}/{anna.id}", displayName="Фёдорова", officeId=north)
    remove(owner, anna, reason="Переезд")
    ask_to_join(world, join_link(world, agency, officeId=north), "Глеб")
    sent = world.browser(agency.owner).get(f"{agency.url}/settings/data.zip", buffered=True)
    with ZipFile(BytesIO(sent.data)) as archive:
        files = {
            name.removesuffix(".jsonl"): [*map(json.loads, archive.read(name).splitlines())]
            for name in archive.namelist()
        }
    members = {member["userId"]: member for member in files["members"]}
    hers = members[str(anna.id)]
    assert {each["name"] for each in files["offices"]} == {"Центр", "Север"}
    assert (hers["name"], hers["officeId"], hers["endReason"]) == ("Фёдорова", north, "Переезд")
    assert members[str(manager.id)]["managesOfficeIds"] == [centre]
    assert files["invitations"][0]["managesOfficeIds"] == [centre]
    assert files["join-requests"][0]["officeId"] == north
    stays = [stay for stay in files["office-history"] if stay["membershipId"] == hers["id"]]
    assert [stay["officeId"] for stay in stays] == [centre, north]
