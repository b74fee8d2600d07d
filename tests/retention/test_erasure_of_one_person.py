"""Erasure takes all of one person, and nothing of anyone else."""

import pytest

from portal.accounts.operators import SHELL
from portal.companies.access import Actor
from portal.companies.locks import Lock, get_company
from portal.console.people import foresee_erasure
from portal.invitations.corrections import invite_instead
from portal.invitations.links import short_id
from portal.invitations.notes import add_note
from portal.lists.drafts import MAX_DRAFTS
from portal.retention import erasure
from portal.sms.providers.file import sms_file
from tests.support.api import COMPANY
from tests.support.databases import contents
from tests.support.integrations import api_key, receiving
from tests.support.lists import paste
from tests.support.races import at_once
from tests.support.team import HIRING, INTEGRATIONS, remove, statuses

X, WRONG = "+79123456789", "+79123456780"


def erase(world, phone):
    with world.transaction():
        return erasure.erase_person(phone)


def note(world, agency, invitation_id, text):
    with world.transaction():
        add_note(Actor(agency.owner.id, agency.id), invitation_id, {"text": text})


def fix_number(world, agency, invitation_id, phone, **fields):
    with world.transaction():
        actor, key = Actor(agency.owner.id, agency.id), str(invitation_id)
        return invite_instead(
            actor, invitation_id, {"phoneNumber": phone, **fields}, key
        ).invitation_id


def stored(world):
    return "".join("".join(rows) for rows in contents(world.settings.database_url).values())


def test_rule_11_what_a_manager_sent_stays_and_the_rehearsal_names_the_rest(world, agency):
    manager = world.member(agency, world.role(agency, HIRING, INTEGRATIONS))
    sent = [world.invite(agency, by=manager) for _ in range(20)]
    sent.append(world.invite(agency, by=manager, targetRoleId=agency.manager_role_id))
    to_them = world.invite(world.company(), manager.phone)
    api_key(world, agency, by=manager)

    with receiving(world, agency, by=manager):
        with world.unchanged(), world.transaction():
            foreseen = foresee_erasure(SHELL, manager.phone)
        assert erase(world, manager.phone) == foreseen

    assert statuses(world, *sent, to_them) == ["Pending"] * 21 + ["Revoked"]
    assert (foreseen.sent_invitations_kept, foreseen.invitations_revoked) == (21, 1)
    assert (foreseen.api_keys, foreseen.webhooks) == (["CRM"], ["127.0.0.1"])
    invitee = world.user(world.invitation(sent[0]).phone_number)
    assert world.api(invitee).accept(sent[0]).status_code == 200


def test_rule_12_a_numbers_earlier_holder_keeps_everything(world, agency):
    pyotr, elsewhere = world.user(X, "Пётр"), world.company()
    unanswered = world.invite(world.company(), X, inviteeName="Пётр")
    joined = world.invite(agency, X, externalId="crm-7")
    note(world, agency, joined, f"Звонить на {X}")
    world.api(pyotr).accept(joined)
    remove(world.owner_api(elsewhere), world.member(elsewhere, person=pyotr))
    world.work()
    world.change_phone(pyotr, world.phone())
    his = contents(world.settings.database_url)
    nina = world.member(world.company(), person=world.user(X, "Нина"))

    erased = erase(world, X)

    now = contents(world.settings.database_url)
    assert [table for table in his if not set(his[table]) <= set(now[table])] == []
    assert (erased.user_id, erased.invitations, erased.earlier_holder_kept) == (nina.id, 1, True)
    assert "Нина" not in stored(world)
    assert statuses(world, unanswered) == ["Pending"]
    assert [text for text in world.sms_so_far(X) if short_id(unanswered) in text]


class TestACorrectedNumber:
    @pytest.fixture
    def wrong(self, world, agency):
        words = {"inviteeName": "Аглая", "message": "Ждём, Аглая"}
        world.owner_api(agency).revoke(world.invite(agency, WRONG, **words))  # an earlier try
        invitation_id = world.invite(agency, WRONG, externalId="аглая-1", **words)
        note(world, agency, invitation_id, "Аглая не отвечает")
        return invitation_id

    def test_rule_11_is_followed_back_through_every_correction(self, world, agency, wrong):
        second = fix_number(world, agency, wrong, world.phone(), inviteeName="Аглая")
        fix_number(world, agency, second, X, inviteeName="Аглая")

        assert erase(world, X).invitations == 4
        assert "аглая" not in stored(world).lower()

    def test_stays_with_a_stranger_who_answered(self, world, agency, wrong):
        world.api(world.user(WRONG)).decline(wrong)
        fix_number(world, agency, wrong, X)

        erase(world, X)

        assert "аглая" not in stored(world).lower()
        assert world.invitation(wrong).phone_number == WRONG

    def test_erased_for_its_own_holder_keeps_the_other_persons_words(self, world, agency, wrong):
        right = fix_number(world, agency, wrong, X)

        erase(world, WRONG)

        assert WRONG not in stored(world)
        assert world.invitation(wrong).invitee_name == "Аглая"
        assert statuses(world, right) == ["Pending"]


def test_the_number_is_cut_from_other_peoples_texts_and_from_the_sms_file(world, agency):
    world.invite(agency, X)
    world.owner_api(agency).patch(COMPANY, welcomeText="Привет!\nЗвоните 8 (912) 345-67-89 днём")
    other = world.invite(agency, WRONG, message="Наставник: 912 345 67 89")
    note(world, agency, other, f"Привёл {X}, сам {WRONG}")
    assert world.sms(X)

    assert erase(world, X).texts == 3

    assert world.owner_api(agency).get(COMPANY).json["welcomeText"] == "Привет!\nЗвоните днём"
    assert world.invitation(other).message == "Наставник:"
    assert world.rows("SELECT text FROM identity.invitation_notes") == [(f"Привёл , сам {WRONG}",)]
    assert X not in sms_file(world.settings.data_dir).read_text()
    assert world.sms_so_far(WRONG)


def test_drafts_are_read_while_the_persons_company_is_free(world, agency, monkeypatch):
    world.invite(agency, X)
    paste(world.browser(agency.owner), agency, f"Аглая {X}")
    read, invites = erasure.texts_that_name, []

    def lock_and_invite():
        with world.transaction():
            get_company(agency.id, Lock.EXCLUSIVE)
        return world.owner_api(agency).invite(world.phone()).status_code

    def reading(*whom):  # the drafts have been read by now
        changed = read(*whom)
        invites.extend(at_once(lock_and_invite))
        return changed

    monkeypatch.setattr(erasure, "texts_that_name", reading)

    assert (erase(world, X).imports, invites) == (1, [201])


@pytest.mark.slow
def test_a_manager_keeps_only_so_many_drafts_and_loses_no_unsent_one(world, agency):
    browser = world.browser(agency.owner)
    paste(browser, agency, world.phone()).submit("Отправить 1 приглашение")
    partly = paste(browser, agency, f"Вера {world.phone()}", "Глеб 8 916 12")
    partly.submit("Отправить 1 приглашение")
    for _ in range(MAX_DRAFTS - 1):  # only the wholly sent one makes way, for the last
        assert paste(browser, agency, world.phone()).status_code == 200

    refused = paste(browser, agency, X)

    assert (refused.status_code, world.count("import_drafts")) == (409, MAX_DRAFTS)
    assert "слишком много незавершённых" in refused.text
    assert X in refused.text
    browser.post(refused.html.select_one("form[action$='/delete']")["action"])
    assert paste(browser, agency, X).status_code == 200
