"""An invitation's link says what is true now, not what was true when it was answered."""

import pytest

from portal.invitations.links import short_id
from tests.support.team import leave, remove, set_roles


@pytest.fixture
def anna(world):
    return world.user(name="Анна")


def link(invitation_id):
    return f"/i/{short_id(invitation_id)}"


@pytest.mark.parametrize("how", ["left", "removed"])
def test_an_accepted_link_after_the_membership_ended(world, agency, anna, how):
    url = link(world.ended_invitation(agency, anna, "Accepted"))
    leave(world.api(anna), agency) if how == "left" else remove(world.owner_api(agency), anna)
    page = world.browser(anna).get(url)
    assert page.heading == "Вы больше не в этой команде"
    assert "Ваша роль" not in page.text


def test_an_accepted_link_names_todays_role(world, agency, anna):
    url = link(world.ended_invitation(agency, anna, "Accepted"))
    set_roles(world.owner_api(agency), anna, agency.manager_role_id)
    assert "Ваша роль: Менеджер." in world.browser(anna).get(url).text


@pytest.mark.parametrize("status", ["Expired", "Revoked", "Declined"])
def test_only_the_invited_person_hears_of_a_newer_invitation(world, agency, anna, status):
    url = link(world.ended_invitation(agency, anna, status))
    before = [browser.get(url).text for browser in (world.browser(), world.browser(world.user()))]
    newer_id = world.invite(agency, anna.phone)

    after = [browser.get(url).text for browser in (world.browser(), world.browser(world.user()))]
    page = world.browser(anna).get(url)

    assert after == before
    assert "опросите" not in page.text
    assert page.click("Открыть это приглашение").path == link(newer_id)


@pytest.mark.parametrize("status", ["Expired", "Revoked"])
def test_an_ended_link_offers_no_sign_in(world, agency, anna, status):
    page = world.browser().open(link(world.ended_invitation(agency, anna, status)), 410)
    assert not page.all("main a")


@pytest.mark.parametrize("button", ["Принять приглашение", "Отклонить"])
def test_an_answer_after_the_session_ended_is_said_to_be_lost(world, agency, anna, button):
    page = world.browser(anna).get(link(world.invite(agency, anna.phone)))
    world.rows("DELETE FROM identity.sessions")
    with world.unchanged():
        assert page.submit(button).all(".notice") == [
            "Сеанс закончился, поэтому ваш ответ не записан."
        ]


def test_the_deadline_names_its_zone(world, agency):
    page = world.browser().get(link(world.invite(agency)))
    assert page.all(".facts dd")[-1].endswith("(Москва, UTC+3)")


def test_the_home_page_marks_a_suspended_company(world, agency, anna):
    world.member(agency, person=anna)
    world.invite(agency, anna.phone, targetRoleId=agency.manager_role_id)
    world.suspend(agency)
    assert world.browser(anna).get("/me").all(".badge") == ["Компания заблокирована"] * 2
