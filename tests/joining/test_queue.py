"""Approving and rejecting, one at a time and many at once."""

from uuid import uuid4

import pytest

from tests.joining.scenes import AGREE, LINKS, REQUESTS, request_from, stored, unchanged
from tests.support.api import INVITATIONS, problem
from tests.support.offices import join_link, office
from tests.support.team import HIRING, archive_role, edit_role

NOT_WAITING = (409, "IDENTITY_JOIN_REQUEST_INVALID_STATUS")


def test_approving_makes_an_ordinary_invitation_on_the_links_terms(world, agency, api):
    terms = {"targetRoleId": str(world.role(agency)), "officeId": office(world, agency, "Север")}
    person = world.user()
    request_id = request_from(world, join_link(world, agency, **terms), person=person)

    approved = api.post(f"{REQUESTS}/{request_id}/approve").json

    assert approved["status"] == "Approved"
    expected = terms | {"status": "Pending", "phoneNumber": person.phone, "inviteeName": "Глеб"}
    invitation = api.get(f"{INVITATIONS}/{approved['invitationId']}").json
    assert {field: invitation[field] for field in expected} == expected


def test_approving_takes_the_invitation_that_already_waits(world, agency, api, link):
    person = world.user()
    waiting = world.invite(agency, person.phone)
    approved = api.post(f"{REQUESTS}/{request_from(world, link, person=person)}/approve")
    assert approved.json["invitationId"] == str(waiting)
    assert world.count("company_invitations") == 1


@pytest.mark.parametrize("first", ["approve", "reject"])
def test_a_request_is_settled_once(world, api, link, first):
    request_id = request_from(world, link)
    assert api.post(f"{REQUESTS}/{request_id}/{first}").status_code == 200
    with unchanged(world):
        for second in ("approve", "reject"):
            assert problem(api.post(f"{REQUESTS}/{request_id}/{second}")) == NOT_WAITING


@pytest.mark.parametrize("how", ["approve", "reject"])
def test_only_the_companys_managers_settle_a_request(world, agency, api, link, how):
    path = f"{REQUESTS}/{request_from(world, link)}/{how}"
    agent, other = world.api(world.member(agency), agency), world.owner_api(world.company())
    with unchanged(world):
        assert agent.post(path).status_code == agent.get(REQUESTS).status_code == 403
        assert problem(other.post(path)) == problem(api.post(f"{REQUESTS}/{uuid4()}/{how}"))
        assert other.get(REQUESTS).json["items"] == []


def test_a_deleted_links_request_can_still_be_approved(world, api, link):
    request_id = request_from(world, link)
    api.call("DELETE", f"{LINKS}/{link['joinLinkId']}")
    assert api.post(f"{REQUESTS}/{request_id}/approve").json["status"] == "Approved"


@pytest.mark.parametrize("change", [archive_role, lambda api, id_: edit_role(api, id_, HIRING)])
def test_a_role_that_has_changed_is_not_given_to_those_who_asked(world, agency, api, change):
    role_id = world.role(agency)
    request_id = request_from(world, join_link(world, agency, targetRoleId=role_id))
    change(api, role_id)
    with unchanged(world):
        assert 400 <= problem(api.post(f"{REQUESTS}/{request_id}/approve"))[0] < 500
    assert api.post(f"{REQUESTS}/{request_id}/reject").status_code == 200


def test_the_list_is_paged_newest_first_and_filtered(world, agency, api, link):
    other = join_link(world, agency)
    ids = [str(request_from(world, each)) for each in (link, link, other)]
    api.post(f"{REQUESTS}/{ids[0]}/reject")

    def listed(**query):
        return [each["joinRequestId"] for each in api.get(REQUESTS, **query).json["items"]]

    assert listed(status="Waiting") == [ids[2], ids[1]]
    assert listed(joinLinkId=other["joinLinkId"]) == [ids[2]]
    assert listed(cursor=api.get(REQUESTS, limit=2).json["nextCursor"]) == [ids[0]]
    assert problem(api.get(REQUESTS, status="Lost")) == (400, "ValidationError")


def test_the_queue_updates_by_itself(world, agency, olga, link):
    page = olga.get(f"{agency.url}/join-requests")
    poll = page.html.select_one("[hx-get*='unless=']")["hx-get"]
    assert olga.get(poll).status_code == 204
    request_from(world, link, "Глеб")
    assert "Глеб" in olga.get(poll).text


def test_approving_all_leaves_those_who_asked_since_the_page_was_shown(world, agency, olga, link):
    for _ in range(2):
        request_from(world, link)
    page = olga.get(f"{agency.url}/join-requests")
    request_from(world, link)
    page.submit("Одобрить все 2…").submit(AGREE)
    assert stored(world) == ["Approved", "Approved", "Waiting"]


def test_an_old_tab_settles_only_what_still_waits_and_says_so(world, agency, olga, link):
    ids = [str(request_from(world, link)) for _ in range(4)]
    first, second = (olga.get(f"{agency.url}/join-requests") for _ in range(2))
    first.submit("Отклонить выбранные", selected=ids[:2])
    done = second.submit("Одобрить выбранные", selected=ids[1:3]).response.text
    assert "Одобрено и приглашено: 1." in done
    assert "Заявка уже не ждёт решения" in done
    assert stored(world) == ["Rejected", "Rejected", "Approved", "Waiting"]


def test_with_nothing_ticked_nothing_is_approved(world, agency, olga, link):
    request_from(world, link)
    with unchanged(world):
        page = olga.get(f"{agency.url}/join-requests").submit("Одобрить выбранные")
    assert "Сначала отметьте" in page.response.text


def test_more_than_the_days_quota_leaves_them_all_waiting(world, agency, olga, link):
    world.configure(invites_per_day=1)
    for _ in range(2):
        request_from(world, link)
    with unchanged(world):
        page = olga.get(f"{agency.url}/join-requests").submit("Одобрить все 2…")
    assert page.all(".error")


def test_requests_are_found_by_name_or_phone(world, agency, olga, link):
    request_from(world, link, "Глеб Орлов", world.user("+79123450001"))
    request_from(world, link, "Алёна", world.user("+79123450002"))
    queue = f"{agency.url}/join-requests"
    for words, name in (("орлов", "Глеб Орлов"), ("АЛЕНА", "Алёна"), ("45-00-02", "Алёна")):
        (found,) = olga.get(f"{queue}?q={words}").all("tbody tr")
        assert name in found
    assert "Ничего не" in olga.get(f"{queue}?q=Вера").text
