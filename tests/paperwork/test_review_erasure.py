"""A company's erasure takes the right person, all of them, and tells nothing of their account."""

import io
import zipfile
from urllib.parse import urlsplit

import pytest

from portal.integrations.catalogue import COMPANY_EVENTS
from portal.retention import candidates
from portal.signin.phone_change import set_phone
from tests.support.integrations import company_key
from tests.support.paperwork import A_TAX_NUMBER, ERASURES, INN, ask, publish, ticks
from tests.support.staff import MY_STAFF, report_lost, staff_record
from tests.support.team import MEMBERS, remove

ERASE = "Удалить данные"


def erase(world, agency, phone):
    response = world.owner_api(agency).post(ERASURES, {"phoneNumber": phone})
    assert response.status_code == 200, response.json
    return response.json


def is_erased(world, invitation_id):
    return world.invitation(invitation_id).phone_number.startswith("erased-")


def decline(world, agency, person, phone, **fields):
    invitation_id = world.invite(agency, phone, **fields)
    assert world.api(person).post(f"/me/agent-invitations/{invitation_id}/decline").json["status"]
    return invitation_id


def move(world, travel, person):
    travel(hours=1)
    with world.transaction():
        set_phone(person.id, phone := world.phone(), None)
    travel(hours=1)
    return phone


def all_that_is_shown(world, agency, browser):
    """Each page and file that links lead to, one of each query's shape, and the feed."""
    shown, seen = {}, set()
    ahead = [
        agency.url,
        *(f"{agency.url}/{p}" for p in ("settings/data.zip", "team.csv?status=Ended")),
    ]
    while ahead:
        url = urlsplit(ahead.pop())
        shape = (url.path, url.query if url.query.startswith(("status=E", "by=")) else "")
        if shape in seen or not url.path.startswith(agency.url) or url.path.endswith(".xlsx"):
            continue
        seen.add(shape)
        page = browser.get(url.geturl())
        if hasattr(page, "html"):
            ahead += [link["href"] for link in page.html.select("a[href]")]
            shown[url.geturl()] = page.response.text
        elif page.mimetype == "application/zip":
            archive = zipfile.ZipFile(io.BytesIO(page.data))
            shown |= {name: archive.read(name).decode() for name in archive.namelist()}
        else:
            shown[url.geturl()] = page.data.decode(errors="replace")
    feed = world.owner_api(agency).get("/companies/my/events", types=",".join(COMPANY_EVENTS))
    return shown | {"feed": str(feed.json["items"])}


@pytest.mark.slow
def test_a_manager_who_moved_left_and_came_back_is_shown_nowhere(world, agency, olga, travel):
    api, anna = world.owner_api(agency), world.user(name="Анна Редкая")
    role = world.role(agency, "identity.users.manage", "identity.integrations.manage")
    world.member(agency, role, person=anna)
    remove(api, anna)
    consent, _ = publish(api), ask(api, INN)
    again = world.invite(agency, anna.phone, targetRoleId=role, inviteeName="А. Редкая")
    assert world.api(anna).accept(again, json=ticks(consent, inn=A_TAX_NUMBER)).status_code == 200
    hire = world.user(name="Пётр")
    sent = world.invite(agency, hire.phone, by=anna, message=f"Звоните: {anna.phone}")
    world.api(hire).accept(sent, json=ticks(consent, inn="7707083893"))
    waiting = world.invite(agency, by=anna)
    company_key(world, agency, by=anna, scopes=["members:read"])
    world.api(anna, agency).post("/companies/my/join-links", {"name": "Ярмарка"})
    api.patch("/companies/my", contactName="Анна Редкая", contactPhone=anna.phone)
    world.work()
    phones = [anna.phone, move(world, travel, anna), move(world, travel, anna)]
    world.invite(agency, message=f"Или: {phones[1]}")
    remove(world.owner_api(agency), anna, reason="Редкая уехала")

    assert erase(world, agency, phones[-1])["formerMember"]

    world.work()
    shown = all_that_is_shown(world, agency, olga)
    shown["the invitee's page"] = world.browser().get(f"/i/{waiting}").response.text
    traces = ["Редкая", r"\u0420\u0435\u0434\u043a", A_TAX_NUMBER, *(p[2:] for p in phones)]
    traces += [f"{p[5:8]}-{p[8:10]}-{p[10:]}" for p in phones]
    assert len(shown) > 40
    assert [(where, t) for where, text in shown.items() for t in traces if t in text] == []


def test_coming_back_does_not_put_the_name_on_what_was_erased(world, agency, owner, olga):
    anna = world.user(name="Анна Редкая")
    first = world.invite(agency, anna.phone)
    world.api(anna).accept(first)
    remove(owner, anna)
    erase(world, agency, anna.phone)

    world.member(agency, person=anna)

    found = owner.get("/companies/my/agent-invitations", q="Редкая").json["items"]
    assert [each["phoneNumber"] for each in found] == [anna.phone]
    assert "Редкая" not in olga.open(f"{agency.url}/invitations/{first}").text


@pytest.mark.parametrize("was_a_member", [False, True])
@pytest.mark.parametrize("which", [0, 1])
def test_the_company_does_not_learn_that_two_numbers_are_one_person(
    world, agency, owner, travel, was_a_member, which
):
    anna = world.user()
    first = decline(world, agency, anna, anna.phone)
    if was_a_member:
        remove(owner, world.member(agency, person=anna))
    phones = [anna.phone, move(world, travel, anna)]
    second = decline(world, agency, anna, phones[1])

    erase(world, agency, phones[which])

    assert [is_erased(world, first), is_erased(world, second)] == [which == 0, which == 1]


def test_a_candidates_old_number_goes_though_they_joined_under_another(world, agency, travel):
    anna = world.user()
    old = decline(world, agency, anna, anna.phone)
    new = world.invite(agency, move(world, travel, anna))
    world.api(anna).accept(new)

    assert erase(world, agency, anna.phone)["invitations"] == 1

    assert is_erased(world, old)
    assert world.owner_api(agency).get(f"{MEMBERS}/{anna.id}").status_code == 200


@pytest.mark.slow
def test_a_former_members_button_erases_them_and_not_the_numbers_new_holder(
    world, agency, owner, olga, travel
):
    anna = world.member(agency, name="Анна")
    remove(owner, anna)
    move(world, travel, anna)
    peter = world.member(agency, person=world.user(anna.phone, "Пётр"))
    about_him = world.invite(agency, message=f"Наставник: {peter.phone}")
    former = olga.open(f"{agency.url}/team?status=Ended")

    listed = former.submit(f"{ERASE}…")
    assert ("Анна" in listed.text, "Пётр" in listed.text) == (True, False)
    listed.submit(ERASE)

    api = world.owner_api(agency)
    assert api.get(MEMBERS, status="Ended").json["items"][0]["name"] is None
    assert api.get(f"{MEMBERS}/{peter.id}").json["phoneNumber"] == peter.phone
    assert peter.phone in world.invitation(about_him).message
    assert "нет данных" in former.submit(f"{ERASE}…").text


@pytest.mark.slow
def test_an_old_confirmation_does_not_erase_the_holder_before(world, agency, olga, travel):
    anna = world.user()
    hers = decline(world, agency, anna, anna.phone)
    move(world, travel, anna)
    his = decline(world, agency, world.user(anna.phone), anna.phone)
    listed = olga.open(f"{agency.url}/settings/erasure").submit(
        "Найти данные", phoneNumber=anna.phone
    )
    erase(world, agency, anna.phone)

    assert listed.submit(ERASE).status_code == 409
    assert (is_erased(world, hers), is_erased(world, his)) == (False, True)


def run_the_job(world):
    world.run_jobs(lambda name: name == "candidates")


def test_someone_who_declined_a_staff_record_goes_once_it_is_removed(world, agency, owner, travel):
    anna = world.user()
    record_id = staff_record(world, agency, anna.phone)
    world.api(anna).post(f"{MY_STAFF}/{record_id}/decline")
    owner.call("DELETE", f"/companies/my/staff-records/{record_id}")
    owner.patch("/companies/my", candidateRetentionDays=1)
    travel(days=2)

    run_the_job(world)

    assert world.rows("SELECT phone_number FROM identity.staff_records")[0][0].startswith("erased")


def test_a_members_new_number_is_not_taken_for_an_old_candidates(world, agency, owner):
    anna, new_number = world.member(agency), world.user()
    world.ended_invitation(agency, new_number, "Revoked")
    assert report_lost(owner, anna, new_number.phone).status_code < 300
    owner.patch("/companies/my", candidateRetentionDays=1)

    run_the_job(world)

    assert world.count("recovery_requests") == 1


def test_a_pass_lists_the_due_once_and_ends_even_if_they_stay(world, agency, owner, monkeypatch):
    people = [world.user() for _ in range(3)]
    for person in people:
        world.ended_invitation(agency, person, "Revoked")
    owner.patch("/companies/my", candidateRetentionDays=1)
    tried = []

    def leave_as_it_is(_, phone):
        assert phone not in tried
        tried.append(phone)

    monkeypatch.setattr(candidates, "PER_COMPANY", 1)
    monkeypatch.setattr(candidates, "_erase", leave_as_it_is)

    run_the_job(world)

    assert sorted(tried) == [person.phone for person in people]
