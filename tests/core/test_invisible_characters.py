"""What copying from a chat or a page adds to a phone, a name, a code or a link."""

from urllib.parse import quote

import pytest

from portal.core.phones import read_phone
from portal.core.text import one_line, search_key
from portal.invitations.links import short_id
from tests.support.api import COMPANY, INVITATIONS
from tests.support.lists import invited, paste
from tests.support.sms import ask_for_code

PHONE = "+79123456789"
# Default_Ignorable_Code_Point, as Unicode's DerivedCoreProperties.txt has it.
IGNORABLE = [
    chr(code)
    for first, last in [
        *((0xAD, 0xAD), (0x34F, 0x34F), (0x61C, 0x61C), (0x115F, 0x1160), (0x17B4, 0x17B5)),
        *((0x180B, 0x180F), (0x200B, 0x200F), (0x202A, 0x202E), (0x2060, 0x206F)),
        *((0x3164, 0x3164), (0xFE00, 0xFE0F), (0xFEFF, 0xFEFF), (0xFFA0, 0xFFA0)),
        *((0xFFF0, 0xFFF8), (0x1BCA0, 0x1BCA3), (0x1D173, 0x1D17A), (0xE0000, 0xE0FFF)),
    ]
    for code in range(first, last + 1)
]
USUAL = ["\ufe0d", "\ufe0f", "\u3164", "\u200d"]


@pytest.mark.slow
def test_a_phone_is_read_through_every_ignorable_character(world):
    with world.app.app_context():
        read = {read_phone(f"{mark}+7 9{mark}12 345-67-89{mark}") for mark in IGNORABLE}
    assert read == {PHONE}


def test_no_ignorable_character_is_a_name_or_part_of_a_search_key():
    assert {one_line(f"{mark}{mark} {mark}") for mark in [*IGNORABLE, "\u2800"]} == {""}
    assert {search_key(f"Ан{mark}на{mark}") for mark in IGNORABLE} == {"анна"}


@pytest.mark.parametrize(
    "name",
    [
        "Анна 👩\u200d👩\u200d👧",
        "👩🏽\u200d💼 ❤\ufe0f\u200d🔥 ‼\ufe0f",
        "Офис 1\ufe0f\u20e3",
        "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
        "علی\u200cرضا",
        "അര്\u200dജുന്\u200d",
        "葛\U000e0100城",
    ],
)
def test_emoji_and_real_names_stay_whole(name):
    assert one_line(f"\u200d{name} \ufe0f") == name


def test_a_letter_is_composed_across_an_invisible_mark():
    assert one_line("Андреи\u200b\u0306") == "Андрей"


@pytest.mark.parametrize("mark", USUAL, ids=ascii)
class TestOnEveryWayIn:
    def test_an_invitation(self, world, agency, mark):
        api = world.owner_api(agency)
        made = api.invite(f"+7 912 345-67-89{mark}", inviteeName=mark).json["invitationId"]
        shown = api.get(f"{INVITATIONS}/{made}").json
        assert (shown["phoneNumber"], shown["inviteeName"]) == (PHONE, None)

    def test_a_required_name(self, world, agency, mark):
        refused = world.owner_api(agency).post(f"{COMPANY}/roles", {"name": mark})
        assert [fault["field"] for fault in refused.json["errors"]] == ["name"]

    def test_a_pasted_list(self, world, agency, mark):
        lines = [f"Анна 8 912{mark} 345-67-89{mark}", f"{mark}Борис 8 903 111-00-01"]
        paste(world.browser(agency.owner), agency, *lines).submit("Отправить 2 приглашения")
        assert invited(world) == [("+79031110001", "Борис"), (PHONE, "Анна")]

    def test_a_typed_code(self, world, mark):
        user = world.user(PHONE)
        ask_for_code(world, PHONE)
        code = mark + mark.join(world.last_code(PHONE)) + mark
        granted = world.api().post("/auth/tokens", {"phoneNumber": PHONE, "code": code})
        assert granted.json["userId"] == str(user.id)


@pytest.mark.slow
def test_a_link_opens_whatever_a_messenger_left_at_its_end(world, agency):
    invitation_id, browser = world.invite(agency, PHONE), world.browser()
    welcome = browser.get(f"/i/{invitation_id}").heading

    for link in (short_id(invitation_id), str(invitation_id)):
        for end in ("\xa0", ".\xa0", "\u202f)", "\n", "…", "”", "]", ">", ".👍", *USUAL):
            page = browser.get(f"/i/{link}{quote(end)}")
            assert (page.status_code, page.heading) == (200, welcome), ascii(end)
        assert browser.get(f"/i/{link[:9]}%C2%AD{link[9:]}").heading == welcome
        assert browser.get(f"/i/{link}x%C2%A0").status_code == 404
