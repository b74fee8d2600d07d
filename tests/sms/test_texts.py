import re
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from portal.accounts.codes import Purpose
from portal.settings import MAX_BASE_URL_LENGTH
from portal.sms.texts import code_text, invitation_text, reminder_text
from tests.support.sms import ask_for_code

LINK = "https://agents.example.com/i/AAAAAAAAAAAAAAAAAAAAAA"
LONGEST_LINK = "https://".ljust(MAX_BASE_URL_LENGTH, "a") + "/i/" + "A" * 22

TRICKS = [
    *("evil", "com", "зло", "рф", "https", "tel", "://", "/", "8", "912", "3456", "+", "{link}"),
    *".:@。．｡․﹒：＠-–()«» \n\r\t\x00\x85\u2028\u200b\u200d\u202e\u0301\u00ad🏠",
]
names = st.lists(st.sampled_from(TRICKS) | st.text(max_size=5), max_size=60).map("".join)


@pytest.mark.slow
@settings(max_examples=500)
@given(
    names,
    st.sampled_from([invitation_text, reminder_text]),
    st.sampled_from([LINK, LONGEST_LINK]),
    st.sampled_from([None, "en"]),
)
def test_no_name_adds_a_link_a_line_or_a_third_part(name, compose, link, locale):
    text = compose(name, link, locale)

    assert text.endswith(f" {link}")
    assert len(text.encode("utf-16-be")) <= 2 * 67 * 2
    assert text.isprintable()
    assert text.splitlines() == [text]
    words = text.removesuffix(link)
    as_a_browser_reads_it = unicodedata.normalize("NFKC", words.replace("…", " "))
    assert not re.search(r"\w[.。@:]\w|://", as_a_browser_reads_it)
    assert not re.search(r"(\d[\s().–-]*){7}", words)


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("ООО «Этажи-24» & Ко", "ООО «Этажи-24» & Ко"),
        ("ИП Иванов И.И.", "ИП Иванов И. И"),
        ("Дом.рф", "Дом. рф"),
        ("Дом, звоните 8–912–345–67–89", "Дом, звоните …"),
        ("🏠", "агентство"),
    ],
)
def test_a_name_stays_readable(name, shown):
    assert invitation_text(name, LINK) == f"Вас пригласили в {shown}. Ответить: {LINK}"


def test_a_code_is_one_part_and_ends_with_the_line_that_phones_fill_in(world, agency):
    world.configure(base_url="https://agents.example.com:8443")
    ask_for_code(world, agency.owner.phone)

    (text,) = world.sms(agency.owner.phone)

    assert re.fullmatch(r"Код: (\d{6})\. Не сообщайте его\.\n\n@agents\.example\.com #\1", text)
    assert len(text) <= 70


@pytest.mark.parametrize("language", ["ru", "en"])
@pytest.mark.parametrize("purpose", Purpose)
def test_a_code_is_one_part_whatever_the_host(world, purpose, language):
    for length in range(1, MAX_BASE_URL_LENGTH - len("https://") + 1):
        host = "a" * length
        world.configure(base_url=f"https://{host}")
        with world.app.test_request_context(headers={"Accept-Language": language}):
            text = code_text("481516", purpose)

        assert len(text) <= (160 if text.isascii() else 70)
        assert "481516" in text.splitlines()[0]
        assert length > 40 or text.endswith(f"\n@{host} #481516")
