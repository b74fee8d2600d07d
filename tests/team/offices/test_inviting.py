"""What a limited manager invites goes to their office, and passes their limit on."""

from uuid import UUID

import pytest

from tests.support.api import INVITATIONS, problem
from tests.support.lists import paste
from tests.support.offices import manager_of, member_of
from tests.support.team import HIRING, INTEGRATIONS, MEMBERS


def place_of(world, invitation_id):
    row = world.invitation(invitation_id)
    limit = row.manages_office_ids and {*map(str, row.manages_office_ids)}
    return row.office_id and str(row.office_id), limit


def latest(world):
    return world.rows("SELECT id FROM identity.company_invitations ORDER BY created_at")[-1].id


def test_a_manager_of_one_office_need_not_name_it(world, limited, centre):
    made = limited.invite(world.phone()).json["invitationId"]
    assert limited.get(f"{INVITATIONS}/{made}").json["officeId"] == centre


def test_a_manager_of_two_offices_must_choose(world, agency, centre, north):
    api = world.api(manager_of(world, agency, centre, north), agency)
    with world.unchanged():
        assert api.invite(world.phone()).status_code == 400
    assert api.invite(world.phone(), officeId=north).status_code == 201


@pytest.mark.slow
def test_the_form_and_a_list_go_to_their_office(world, agency, manager, centre):
    browser = world.browser(manager)
    form = browser.get(f"{agency.url}/invite")
    assert form.all("[name=officeId] option") == ["Центр"]
    form.submit("Продолжить", phoneNumber=world.phone()).submit("Отправить приглашение")
    preview = paste(browser, agency, world.phone())
    preview.submit(preview.all("button[name=confirm]")[0])
    world.work()
    offices = world.rows("SELECT office_id FROM identity.company_invitations")
    assert [row.office_id for row in offices] == [UUID(centre)] * 3


def test_a_duplicate_in_another_office_is_refused_without_its_id(
    world, agency, manager, limited, owner, north
):
    phone = world.phone()
    rival = world.invite(agency, phone, officeId=north)
    form = world.browser(manager).get(f"{agency.url}/invite")
    with world.unchanged():
        refused = limited.invite(phone)
        page = form.submit("Продолжить", phoneNumber=phone).submit("Отправить приглашение")
    assert problem(refused) == (409, "IDENTITY_INVITATION_DUPLICATE")
    assert "invitationId" not in refused.json
    assert (page.status_code, str(rival) in page.response.text) == (409, False)
    assert owner.invite(phone).json["invitationId"] == str(rival)


def test_a_duplicate_in_their_own_office_is_named(world, limited):
    phone = world.phone()
    first = limited.invite(phone).json["invitationId"]
    assert limited.invite(phone).json["invitationId"] == first


def test_whoever_they_make_a_manager_is_limited_as_they_are(world, agency, manager, owner, centre):
    deputy = member_of(world, agency, None, by=manager, targetRoleId=agency.manager_role_id)
    member = owner.get(f"{MEMBERS}/{deputy.id}").json
    assert (member["officeId"], member["managesOfficeIds"]) == (centre, [centre])


def test_they_give_no_office_that_they_lack(world, agency, limited, centre, north):
    terms = {"targetRoleId": str(agency.manager_role_id)}
    with world.unchanged():
        wider = limited.invite(world.phone(), managesOfficeIds=[centre, north], **terms)
    assert wider.status_code == 400
    made = limited.invite(world.phone(), managesOfficeIds=None, **terms).json["invitationId"]
    assert place_of(world, made) == (centre, {centre})


@pytest.mark.parametrize("permissions", [(), (HIRING, INTEGRATIONS)])
def test_only_a_role_that_just_hires_takes_a_limit(world, agency, owner, centre, permissions):
    role_id = str(world.role(agency, *permissions))
    with world.unchanged():
        refused = owner.invite(world.phone(), targetRoleId=role_id, managesOfficeIds=[centre])
    assert refused.status_code == 400


@pytest.mark.slow
def test_the_form_limits_a_new_manager_unless_told_not_to(world, agency, centre):
    browser = world.browser(agency.owner)
    terms = {"targetRoleId": str(agency.manager_role_id), "officeId": centre}
    for box, limit in (({}, {centre}), ({"onlyTheirOffice": []}, None)):
        form = browser.get(f"{agency.url}/invite")
        check = form.submit("Продолжить", phoneNumber=world.phone(), **terms, **box)
        check.submit("Отправить приглашение")
        assert place_of(world, latest(world)) == (centre, limit)


def test_inviting_again_does_not_pass_on_the_whole_company(world, agency, manager, limited, centre):
    old = world.invite(agency, officeId=centre, targetRoleId=agency.manager_role_id)
    limited.revoke(old)
    world.browser(manager).post(f"{agency.url}/invitations/invite-again", {"selected": str(old)})
    assert place_of(world, latest(world)) == (centre, {centre})


def test_nor_does_correcting_the_number(world, agency, manager, centre):
    old = world.invite(agency, officeId=centre, targetRoleId=agency.manager_role_id)
    form = world.browser(manager).get(f"{agency.url}/invite?replaces={old}")
    form.submit("Продолжить", phoneNumber=world.phone()).submit("Отправить приглашение")
    assert place_of(world, latest(world)) == (centre, {centre})


@pytest.mark.parametrize("sits_in_one", [True, False])
def test_a_correction_keeps_a_limit_that_the_form_cannot_show(
    world, agency, centre, north, sits_in_one
):
    office_id, browser = centre if sits_in_one else None, world.browser(agency.owner)
    terms = {"targetRoleId": agency.manager_role_id, "managesOfficeIds": [centre, north]}
    old = world.invite(agency, officeId=office_id, **terms)
    url = f"{agency.url}/invite?replaces={old}"

    browser.get(url).submit("Продолжить", inviteeName="Вера")
    assert world.invitation(old).invitee_name == "Вера"
    browser.get(url).submit("Продолжить", phoneNumber=world.phone()).submit("Отправить приглашение")
    assert latest(world) != old
    assert place_of(world, latest(world)) == (office_id, {centre, north})


def test_a_correction_can_lift_the_limit(world, agency, centre):
    terms = {"targetRoleId": agency.manager_role_id, "managesOfficeIds": [centre]}
    old = world.invite(agency, officeId=centre, **terms)
    form = world.browser(agency.owner).get(f"{agency.url}/invite?replaces={old}")
    form.submit("Продолжить", onlyTheirOffice=[]).submit("Отправить приглашение")
    assert place_of(world, latest(world)) == (centre, None)


@pytest.mark.slow
def test_a_correction_into_another_office_is_not_followed(world, agency, manager, centre, north):
    old = world.invite(agency, officeId=centre)
    form = world.browser(agency.owner).get(f"{agency.url}/invite?replaces={old}")
    form.submit("Продолжить", officeId=north).submit("Отправить приглашение")
    browser = world.browser(manager)
    for path in (f"/invitations/{old}", f"/invite?replaces={old}", "/activity"):
        page = browser.get(agency.url + path)
        assert (page.status_code, str(latest(world)) in page.response.text) == (200, False)


def test_accepting_leaves_a_member_in_their_own_office(world, agency, manager, owner, north):
    boris = member_of(world, agency, north, externalId="N-1", metadata={"desk": "7"})
    theirs = {"externalId": "C-9", "metadata": {"desk": "1"}}
    world.api(boris).accept(world.invite(agency, boris.phone, by=manager, **theirs))
    member = owner.get(f"{MEMBERS}/{boris.id}").json
    assert (member["officeId"], member["externalId"]) == (north, "N-1")
    assert member["metadata"] == {"desk": "7"}
