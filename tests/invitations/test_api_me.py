from tests.support.system_roles import AGENT_ROLE_ID, OWNER_ROLE_ID
from tests.support.team import AN_OWNERS

WAITING = "/me/agent-invitations"


def test_me_is_the_account_with_its_roles_in_every_company(world, agency):
    anna = world.member(agency, name="Анна")
    her_own = world.company(owner=anna)

    assert world.api(anna).get("/me").json == {
        "userId": str(anna.id),
        "phoneNumber": anna.phone,
        "name": "Анна",
        "type": "Agent",
        "memberships": [
            {
                "companyId": str(agency.id),
                "roleIds": [str(AGENT_ROLE_ID)],
                "permissions": [],
                "paused": False,
            },
            {
                "companyId": str(her_own.id),
                "roleIds": [str(OWNER_ROLE_ID)],
                "permissions": AN_OWNERS,
                "paused": False,
            },
        ],
    }


def test_my_invitations_are_the_live_ones_to_my_phone_from_every_company(world, agency):
    anna = world.user()
    for status in "Accepted", "Declined", "Revoked", "Expired", "Overdue":
        world.ended_invitation(world.company(), anna, status)
    world.invite(agency)
    older, newer = world.invite(agency, anna.phone), world.invite(world.company(), anna.phone)

    first = world.api(anna).get(WAITING, limit=1).json
    rest = world.api(anna).get(WAITING, cursor=first["nextCursor"]).json

    assert [item["invitationId"] for item in first["items"]] == [str(newer)]
    assert [item["invitationId"] for item in rest["items"]] == [str(older)]


def test_the_invitee_does_not_see_the_companys_notes(world, agency):
    anna = world.user()
    world.invite(agency, anna.phone, inviteeName="Аня с выставки", externalId="crm-1")

    (item,) = world.api(anna).get(WAITING).json["items"]
    assert (item["inviteeName"], item["externalId"]) == (None, None)
