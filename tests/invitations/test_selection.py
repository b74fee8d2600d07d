"""Revoking several invitations, or sending them again."""

import pytest

from tests.support.api import INVITATIONS
from tests.support.team import EDITING_ROLES, statuses

REVOKE, AGAIN = "Отозвать выбранные", "Пригласить снова"


@pytest.fixture
def press(agency, olga):
    def press(button, *ids, browser=olga):
        page = browser.get(f"{agency.url}/invitations")
        return page.submit(button, selected=list(map(str, ids)))

    return press


@pytest.mark.slow
def test_the_selected_are_revoked_and_the_answered_passed_over(world, agency, press):
    first, second, unticked = (world.invite(agency) for _ in range(3))
    accepted = world.ended_invitation(agency, world.user(), "Accepted")
    with world.unchanged():
        question = press(REVOKE, first, second, accepted)
    assert question.heading == "Отозвать 2 приглашения?"
    assert "Пропущено, так как уже не ждут ответа: 1." in question.text
    assert question.submit("Отозвать").all("main .notice") == ["Отозвано приглашений: 2."]
    assert statuses(world, unticked, accepted) == ["Pending", "Accepted"]
    for revoked in (first, second):
        assert [e.payload["status"] for e in world.events(revoked)] == ["Pending", "Revoked"]


def test_inviting_again_repeats_the_terms_once(world, agency, press, travel):
    terms = {"inviteeName": "Анна", "externalId": "7", "targetRoleId": str(agency.manager_role_id)}
    old = world.invite(agency, expiresInDays=3, **terms)
    travel(days=4)
    assert "осталось 3 дня" in press(AGAIN, old).all("tbody tr")[0]
    (new,) = world.owner_api(agency).get(INVITATIONS, status="Pending").json["items"]
    assert terms.items() <= new.items()
    assert statuses(world, old) == ["Expired"]
    with world.unchanged():
        assert "Приглашение уже отправлено" in press(AGAIN, old).text


def test_inviting_again_skips_members_and_reaches_a_person_once(world, agency, press):
    anna = world.user()
    ids = [world.ended_invitation(agency, anna, ending) for ending in ("Declined", "Revoked")]
    ids.append(world.ended_invitation(agency, world.user(), "Accepted"))
    assert press(AGAIN, *ids).all("main .notice") == [
        "Отправлено приглашений: 1. Пропущено: 2. Уже в команде. "
        "Более позднее приглашение на этот номер отклонено или отозвано."
    ]


def test_rule_2_inviting_again_grants_no_more_than_the_manager_holds(world, agency, press):
    beyond = world.invite(agency, targetRoleId=world.role(agency, EDITING_ROLES))
    world.owner_api(agency).revoke(beyond)
    deputy = world.browser(world.member(agency, agency.manager_role_id))
    with world.unchanged():
        assert "Недостаточно прав" in press(AGAIN, beyond, browser=deputy).text


def test_a_suspended_company_cannot_invite_again(world, agency, press):
    declined = world.ended_invitation(agency, world.user(), "Declined")
    world.suspend(agency)
    with world.unchanged():
        assert press(AGAIN, declined).status_code == 409


@pytest.mark.parametrize("button", [REVOKE, AGAIN])
def test_another_companys_invitations_are_out_of_reach(world, agency, press, button):
    world.invite(agency)
    theirs = world.invite(world.company())
    with world.unchanged():
        (notice,) = press(button, theirs).all("main .notice")
    assert "приглашений: 0" in notice or "Ни одно" in notice


@pytest.mark.parametrize("button", [REVOKE, AGAIN])
def test_an_empty_selection_is_explained(world, agency, press, button):
    world.invite(agency)
    with world.unchanged():
        assert "Сначала отметьте" in press(button).text
