"""Who hears of a request, and what erasure and closing do to it."""

from portal.companies.access import Actor
from portal.retention.company_closing import close_company
from portal.retention.erasure import erase_person
from tests.joining.scenes import LINKS, REQUESTS, request_from, stored
from tests.support.integrations import FEED, receiving
from tests.support.offices import ask_to_join
from tests.support.sms import PHONE

CHANGED = "pin.identity.join-request-changed.v1"


def test_each_step_is_an_event_that_names_nobody(world, agency, api, link):
    request_id = request_from(world, link)
    invitation_id = api.post(f"{REQUESTS}/{request_id}/approve").json["invitationId"]
    same = {"id": str(request_id), "companyId": str(agency.id), "joinLinkId": link["joinLinkId"]}

    assert [(e.type, e.actor_id, e.payload) for e in world.events(request_id)] == [
        (CHANGED, None, same | {"status": "Waiting", "invitationId": None, "version": 1}),
        (
            CHANGED,
            agency.owner.id,
            same | {"status": "Approved", "invitationId": invitation_id, "version": 2},
        ),
    ]


def test_the_feed_gives_them_only_to_their_company_and_only_when_asked(world, api, link):
    request_from(world, link)
    assert CHANGED not in str(api.get(FEED).json["items"])
    assert [event["type"] for event in api.get(FEED, types=CHANGED).json["items"]] == [CHANGED]
    assert world.owner_api(world.company()).get(FEED, types=CHANGED).json["items"] == []


def test_only_a_webhook_that_chose_them_gets_them(world, agency, link):
    with (
        receiving(world, agency) as usual,
        receiving(world, agency, event_types=[CHANGED]) as chosen,
    ):
        request_id = request_from(world, link)
        world.work()
    assert (usual.subjects, chosen.subjects) == ([], [str(request_id)])


def test_rule_11_erasure_withdraws_a_request_and_forgets_who_made_it(
    world, agency, api, olga, link
):
    ask_to_join(world, link, "Глеб", PHONE)
    request_from(world, link, "Вера")
    with world.transaction():
        erase_person(PHONE)

    assert (stored(world), stored(world, "name")) == (["Withdrawn", "Waiting"], [None, "Вера"])
    assert PHONE not in str(api.get(REQUESTS).json["items"])
    assert api.get(LINKS).json["items"][0]["requests"] == 1
    for path in ("join-requests?status=Withdrawn", "activity"):
        page = olga.get(f"{agency.url}/{path}")
        assert (page.status_code, "Глеб" in page.text) == (200, False)


def test_rule_11_erasure_after_approval_revokes_the_invitation_too(world, api, link):
    request_id = request_from(world, link, person=world.user(PHONE))
    invitation_id = api.post(f"{REQUESTS}/{request_id}/approve").json["invitationId"]
    with world.transaction():
        erase_person(PHONE)
    invitation = world.invitation(invitation_id)
    assert (invitation.status, invitation.invitee_name) == ("Revoked", None)
    assert stored(world, "phone_number") == [invitation.phone_number] != [PHONE]


def test_closing_the_company_rejects_what_waits_and_shuts_its_links(world, agency, link):
    browser = ask_to_join(world, link, "Глеб")
    with world.transaction():
        close_company(Actor(agency.owner.id, agency.id), {"name": "Дом у реки"})

    told = browser.get(link["path"])
    assert told.heading == "Заявка отклонена"
    assert "может пригласить" not in told.text
    assert world.browser().get(link["path"]).status_code == 410
