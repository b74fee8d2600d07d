"""What people copy from the portal's own pages finds the person."""

import pytest

from portal.accounts.users import NameRequest
from portal.core.db.session import db
from portal.invitations.models import Invitation
from portal.invitations.reading.search import rename_user
from tests.support.api import INVITATIONS
from tests.support.team import MEMBERS

PHONE, NAME = "+79123454321", "Анна-Мария Иванова"
SHOWN = "+7\xa0912\xa0345-43-21"


@pytest.fixture
def found(world, agency):
    world.invite(agency, "+79160001122", inviteeName="Борис Петров")
    api = world.owner_api(agency)
    return lambda query, path=INVITATIONS: [
        item["phoneNumber"] for item in api.get(path, q=query).json["items"]
    ]


def test_every_piece_of_a_number_as_shown(world, agency, found):
    world.invite(agency, PHONE)
    for query in (
        *(SHOWN[start:] for start in range(len(SHOWN) - 3)),
        *("345-", "\u201143\u201121", "\u221243\u221221", ") 345-43", "…43-21", "+7***4321"),
        *("４３２１", "43\ufe0f-21\u3164"),
    ):
        assert found(query) == [PHONE], ascii(query)


def test_a_name_and_number_from_a_notice(world, agency, found):
    world.invite(agency, PHONE, inviteeName=NAME)
    world.member(agency, person=world.user(PHONE, NAME), role_id=world.role(agency))
    for query in (
        *(f"{NAME}, {SHOWN}", f"Иванова,{SHOWN}.", f"{SHOWN}, {NAME}", f"{NAME} — {SHOWN}"),
        *(f"Приглашение отправлено: {NAME}, {SHOWN}", f"Invitation revoked: {SHOWN}"),
        *(f"{NAME} ({SHOWN})", f"«{NAME}»", "Иванова,", "Анна\u2011Мария", "Иванова\u200d"),
    ):
        assert (set(found(query)), found(query, MEMBERS)) == ({PHONE}, [PHONE]), ascii(query)


def test_every_word_still_counts(world, agency, found):
    world.invite(agency, PHONE, inviteeName=NAME)
    for query in (f"Борис, {SHOWN}", "Борис: 43-21", "Иванова, -11-22", "-43-22", ",", "***"):
        assert found(query) == [], query


@pytest.mark.parametrize("key", ["علیرضا", "علی\u200cرضا"], ids=["today's", "an earlier release's"])
def test_a_name_with_a_joiner(world, agency, found, key):
    invitation_id = world.invite(agency, PHONE)
    with world.transaction():
        db.session.get_one(Invitation, invitation_id).search_key = key
    assert found("علی\u200cرضا") == [PHONE]


def test_either_apostrophe_finds_the_other(world, agency, found):
    world.invite(agency, PHONE, inviteeName="О’Нил Мария–Луиза")
    assert found("О'Нил Мария-Луиза") == [PHONE]


@pytest.mark.slow
def test_the_index_finds_what_reading_each_row_finds(world, agency, found, travel):
    world.member(agency, person=world.user(PHONE, NAME))
    world.owner_api(agency).revoke(world.invite(agency, "+79034321000", inviteeName="Ли 50% Ан_на"))
    texts = (NAME, SHOWN, "89123454321", "Ли 50% Ан_на", "Борис")
    queries = {text[at : at + size] for text in texts for at in range(12) for size in (1, 2, 3, 6)}
    unindexed = {query: found(query) for query in queries}

    travel(hours=2)
    world.work()

    assert world.count("company_invitations WHERE is_indexed") == 2
    assert {query: found(query) for query in queries} == unindexed
    assert sum(PHONE in phones for phones in unindexed.values()) > len(queries) / 2


def test_the_team_is_found_by_what_the_company_knows_now(world, agency, found):
    person = world.member(agency, person=world.user(PHONE, NAME))
    with world.transaction():
        rename_user(person.id, NameRequest.read({"name": "Анна Ким"}))
    world.change_phone(person, "+79997770011")

    assert found("ким 777-00", MEMBERS) == ["+79997770011"]
    assert found("Иванова", MEMBERS) == found("43-21", MEMBERS) == []
