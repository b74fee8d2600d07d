import json
import random
import re
from contextlib import suppress
from pathlib import Path

import phonenumbers
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from portal.core.phones import UnreadablePhone, format_phone, mask_phone, read_phone

TABLE = [
    (json.loads(written), expected)
    for line in Path(__file__).with_name("phones.tsv").read_text("utf-8").splitlines()[1:]
    for written, expected in [line.split("\t")]
]
with_the_app = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def read(world):
    def read(written, **changes):
        world.configure(**changes)
        with world.app.app_context():
            return read_phone(written)

    return read


@pytest.mark.parametrize(("written", "expected"), TABLE)
def test_the_table_of_ways_to_write_a_phone(read, written, expected):
    try:
        result = read(written, phone_regions_only=True)
    except UnreadablePhone:
        result = "refuse"
    assert result == expected


@pytest.mark.parametrize(
    "written",
    [
        "8.912.345.67.89",
        "8/912/345-67-89",
        "(+7) 912 345 67 89",
        "+7(912)3456789.",
        "＋７ ９１２ ３４５ ６７ ８９",
        "тел.: 8 912 345-67-89",
        "Моб. +7 912 345-67-89;",
        "«8 912 345 67 89»",
        "79 123 456 789,00",
        "79,123,456,789",
        "7.9123456789E+10",
        "+7 8 912 345 67 89",
        "+7 912 345\u221267\u221289",
    ],
)
def test_other_spellings_give_the_same_number(read, written):
    assert read(written) == "+79123456789"


@pytest.mark.parametrize(
    ("written", "reason"),
    [
        ("", "Enter a phone number"),
        ("8 912 345-67", "digits are missing"),
        ("+7 912 345-67-890", "too many digits"),
        ("+7 495 123-45-67", "not a mobile"),
        ("+8 495 123 45 67", r"no country code \+8"),
        ("8 912 FLOWERS", "without letters"),
        ("89123456789, 89161234567", "one number only"),
        ("89123456789 89161234567", "one number only"),
        ("7,91235E+10", "spreadsheet"),
        ("8912345678.9", "spreadsheet"),
        ("+881 6 123 45678", "not a mobile"),
        ("8" * 101, "too long"),
    ],
)
def test_a_refusal_names_its_cause(read, written, reason):
    with pytest.raises(UnreadablePhone, match=reason):
        read(written)


def test_other_countries_need_a_plus_and_can_be_turned_off(read):
    assert read("+49 1512 3456789") == "+4915123456789"
    with pytest.raises(UnreadablePhone):
        read("4915123456789")
    with pytest.raises(UnreadablePhone, match="this country"):
        read("+49 1512 3456789", phone_regions_only=True)


def test_the_first_region_gives_the_local_format(read):
    assert read("8 029 123-45-67", phone_regions=("BY", "RU")) == "+375291234567"
    assert read("90 123 45 67", phone_regions=("UZ", "RU")) == "+998901234567"


@pytest.mark.slow
@with_the_app
@given(st.from_regex(r"[+ ]?(7|8|810|00|998|375)?[ (]?9[0-9 ()-]{8,14}", fullmatch=True))
def test_the_result_is_never_another_number_than_the_one_written(read, written):
    with suppress(UnreadablePhone):
        phone = read(written)
        assert re.sub(r"\D", "", written).endswith(phone[-9:])
        assert read(phone) == phone


@pytest.mark.slow
@with_the_app
@given(st.text())
def test_any_text_gives_a_number_or_a_reason(read, written):
    with suppress(UnreadablePhone):
        assert re.fullmatch(r"\+\d{7,15}", read(written))


@pytest.mark.parametrize(
    ("phone", "masked"), [("+79123451234", "+7***1234"), ("+998901234567", "+998***4567")]
)
def test_masking_keeps_the_country_and_four_digits(phone, masked):
    assert mask_phone(phone) == masked


def test_a_trunk_prefix_that_is_the_country_code_may_follow_a_plus(read):
    assert read("+1 650.253.0000", phone_regions=("US",)) == "+16502530000"


@pytest.mark.slow
def test_e164_reads_the_same_without_parsing_as_with(read):
    """A full stop takes it the long way round."""

    def outcome(written):
        with suppress(UnreadablePhone):
            return read(written)

    chance, found = random.Random(164), 0
    for region in sorted(phonenumbers.SUPPORTED_REGIONS):
        example = phonenumbers.example_number_for_type(region, phonenumbers.PhoneNumberType.MOBILE)
        for lead in ("", "", "", "0", "1", "8", "9", "15") if example else ():
            national = phonenumbers.national_significant_number(example)[:-3]
            phone = f"+{example.country_code}{lead}{national}{chance.randrange(100, 1000)}"
            assert outcome(phone) == outcome(f"{phone}."), phone
            found += outcome(phone) == phone
    assert found > 600


@pytest.mark.slow
@pytest.mark.parametrize("home", ["RU", "KZ", "BY", "UZ", "AM", "TR", "GB", "IT", "AR", "BR", "US"])
def test_sparing_the_parser_changes_no_reading(read, monkeypatch, home):
    chance = random.Random(home)
    example = phonenumbers.example_number_for_type(home, phonenumbers.PhoneNumberType.MOBILE)
    code, national = str(example.country_code), str(example.national_number)
    trunk = phonenumbers.ndd_prefix_for_region(home, True) or ""
    written = [
        start + national[:kept] + "".join(chance.choices("0123456789", k=len(national) - kept))
        for start in ("", trunk, f"{trunk}0", code, f"+{code} ", f"+{code} {trunk}", f"810{code}")
        for kept in (0, 1, 2, 3, 4) * 8
    ]

    def reading(text):
        try:
            return read(text, phone_regions=(home, "RU", "UZ", "KR"))
        except UnreadablePhone as unreadable:
            return str(unreadable)

    quickly = [*map(reading, written)]
    monkeypatch.setattr("portal.core.phones._at_a_glance", lambda *_: None)
    assert [*map(reading, written)] == quickly
    assert any(each.startswith("+") for each in quickly)


def test_a_russian_mobile_is_written_as_the_library_writes_it():
    for code in range(900, 1000):
        phone = f"+7{code}0123456"
        international = phonenumbers.PhoneNumberFormat.INTERNATIONAL
        expected = phonenumbers.format_number(phonenumbers.parse(phone), international)
        assert format_phone(phone) == expected
