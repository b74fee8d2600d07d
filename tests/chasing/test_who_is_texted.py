"""A list or a button invites exactly the people that the manager meant."""

import pytest

from portal.companies.access import Actor
from portal.invitations.notes import add_note
from portal.retention.erasure import erase_person
from tests.support.api import INVITATIONS
from tests.support.lists import invited, paste
from tests.support.offices import ask_to_join, join_link, manager_of, office
from tests.support.team import leave, remove

ANNA, BORIS = "+79123456789", "+79265550199"
ONE = "Отправить 1 приглашение"


@pytest.fixture
def removed(world, agency):
    person = world.member(agency, person=world.user(ANNA, "Анна"))
    assert remove(world.owner_api(agency), person, reason="Увела клиентов").status_code == 204
    return person


def waiting(world):
    sql = "SELECT phone_number FROM identity.company_invitations WHERE status = 'Pending'"
    return sorted(phone for (phone,) in world.rows(sql))


class TestSomeoneWhoIsOnAListTwice:
    @pytest.mark.slow
    def test_stays_out_once_unticked(self, world, agency, olga):
        page = paste(olga, agency, f"Анна;{ANNA}", f"Борис;{BORIS}", f"Аня;{ANNA}")

        page = page.submit("Сохранить отметки", ticked=["2", "3"])

        assert "Тот же номер, что в строке 1, а с неё снята отметка" in page.text
        page.submit(ONE)
        assert invited(world) == [(BORIS, "Борис")]

    def test_still_goes_if_only_the_repeat_is_unticked(self, world, agency, olga):
        page = paste(olga, agency, f"Анна;{ANNA}", f"Аня;{ANNA}")
        page.submit("Сохранить отметки", ticked=["1"]).submit(ONE)
        assert invited(world) == [(ANNA, "Анна")]

    def test_goes_by_the_row_whose_office_is_known(self, world, agency, olga):
        office(world, agency, "Центр")
        paste(olga, agency, "Имя;Телефон;Офис", f"Анна;{ANNA};Цетр", f"Аня;{ANNA};Центр").submit(
            ONE
        )
        assert invited(world) == [(ANNA, "Аня")]


def test_a_limited_managers_row_that_another_office_holds_is_not_offered_again(world, agency):
    centre, north = office(world, agency, "Центр"), office(world, agency, "Север")
    browser = world.browser(manager_of(world, agency, centre))
    rival = world.invite(agency, ANNA, officeId=north)

    page = paste(browser, agency, f"Анна;{ANNA}").submit(ONE)

    assert page.all("td.verdict") == ["Уже приглашён"]
    assert ONE not in page.all("button")
    world.owner_api(agency).revoke(rival)
    assert ONE in browser.get(page.path).all("button")


class TestSomeoneWhoWasRemoved:
    SAID = "Исключён из команды: Увела клиентов"

    def test_is_left_out_of_a_list_unless_asked_for(self, world, agency, olga, removed):
        page = paste(olga, agency, f"Анна;{ANNA}", f"Борис;{BORIS}")
        assert page.all("td.verdict")[0] == self.SAID

        page = page.submit(ONE)
        assert waiting(world) == [BORIS]

        page.submit("Пригласить 1, включая исключённых и отказавшихся")
        assert waiting(world) == [ANNA, BORIS]

    def test_is_named_by_the_form(self, agency, olga, removed):
        check = olga.get(f"{agency.url}/invite").submit("Продолжить", phoneNumber=ANNA)
        assert check.all(".notice.warning") == [f"{self.SAID}."]

    @pytest.mark.slow
    def test_is_asked_about_before_their_request_is_approved(self, world, agency, olga, removed):
        ask_to_join(world, join_link(world, agency), "Анна", ANNA)
        queue = olga.get(f"{agency.url}/join-requests")
        assert self.SAID in queue.text

        with world.unchanged():
            question = queue.submit("Одобрить: Анна")

        assert self.SAID in question.text
        question.submit("Одобрить и пригласить")
        assert waiting(world) == [ANNA]

    def test_is_not_one_who_left_by_themselves(self, world, agency, olga):
        leave(world.api(world.member(agency, person=world.user(ANNA, "Анна"))), agency)
        assert ONE in paste(olga, agency, f"Анна;{ANNA}").all("button")


@pytest.mark.parametrize("since", ["Declined", "Revoked"])
def test_inviting_all_the_expired_again_passes_over_a_later_no(world, agency, olga, since):
    anna, boris = world.user(ANNA), world.user(BORIS)
    for person, status in ((anna, "Expired"), (boris, "Expired"), (anna, since)):
        world.ended_invitation(agency, person, status)
    expired = olga.get(f"{agency.url}/invitations?status=Expired")
    assert expired.all("td.action button").count("Пригласить снова") == 1

    question = expired.submit("Пригласить всех снова…")
    question.submit(question.all("main form button")[0])

    assert waiting(world) == [BORIS]


class TestApproving:
    def queue(self, agency, browser):
        return browser.get(f"{agency.url}/join-requests")

    @pytest.mark.slow
    def test_all_asks_first(self, world, agency, olga):
        link = join_link(world, agency)
        for name, phone in (("Анна", ANNA), ("Борис", BORIS)):
            ask_to_join(world, link, name, phone)

        with world.unchanged():
            question = self.queue(agency, olga).submit("Одобрить все 2…")

        assert question.heading == "Пригласить 2 человек?"
        question.submit("Одобрить и пригласить")
        signed_in = olga.get(f"{agency.url}/invitations?progress=SignedIn")
        assert sorted(signed_in.all("td.who a")) == ["Анна", "Борис"]

    def test_someone_who_has_joined_meanwhile_invites_nobody(self, world, agency, olga):
        ask_to_join(world, join_link(world, agency), "Анна", ANNA)
        world.member(agency, person=world.user(ANNA))

        page = self.queue(agency, olga).submit("Одобрить: Анна")

        assert "Анна — Уже в команде" in page.text
        assert (waiting(world), page.all("td.who")) == ([], [])

    @pytest.mark.slow
    def test_someone_whom_another_office_invited_says_so(self, world, agency, olga):
        centre, north = office(world, agency, "Центр"), office(world, agency, "Север")
        limited = world.browser(manager_of(world, agency, centre))
        ask_to_join(world, join_link(world, agency, officeId=centre), "Анна", ANNA)
        world.invite(agency, ANNA, officeId=north)

        with world.unchanged():
            passed_over = self.queue(agency, limited).submit("Одобрить: Анна")
            question = self.queue(agency, olga).submit("Одобрить: Анна")

        assert "Анна — Этого человека уже пригласил другой офис" in passed_over.text
        assert "вступит по тому приглашению: Север" in question.text


class TestNoDeadEnd:
    @pytest.fixture
    def link(self, world, agency):
        return join_link(world, agency)

    def requests(self, world):
        return world.rows("SELECT status, name FROM identity.join_requests ORDER BY created_at")

    def test_a_rejection_can_be_undone(self, world, agency, olga, link):
        anna = ask_to_join(world, link, "Анна")
        olga.get(f"{agency.url}/join-requests").submit("Отклонить: Анна")
        rejected = olga.get(f"{agency.url}/join-requests?status=Rejected")

        for _ in range(2):
            rejected.submit("Вернуть в очередь: Анна")

        assert self.requests(world) == [("Waiting", "Анна")]
        assert "Отозвать заявку" in anna.get(link["path"]).all("button")

    def test_a_rejected_person_is_shown_an_invitation_made_by_hand(self, world, agency, olga, link):
        anna = ask_to_join(world, link, "Анна", ANNA)
        olga.get(f"{agency.url}/join-requests").submit("Отклонить: Анна")
        world.invite(agency, ANNA)
        assert anna.get(link["path"]).path.startswith("/i/")

    @pytest.mark.slow
    def test_someone_who_left_can_ask_again_under_a_corrected_name(self, world, agency, olga, link):
        browser = ask_to_join(world, link, "Ана", ANNA)
        olga.get(f"{agency.url}/join-requests").submit("Одобрить: Ана")
        anna, api = world.user(ANNA), world.owner_api(agency)
        world.api(anna).accept(api.get(INVITATIONS).json["items"][0]["invitationId"])
        leave(world.api(anna), agency)

        form = browser.get(link["path"])
        form.submit("Отправить заявку", name="Аннна")
        form.submit("Отправить заявку", name="Анна")

        assert self.requests(world) == [("Approved", "Ана"), ("Waiting", "Анна")]
        assert world.api(anna).get("/me").json["name"] == "Анна"

    @pytest.mark.parametrize("mark", [".", ")", "),"])
    def test_a_join_link_opens_with_a_mark_after_it(self, world, link, mark):
        assert "Получить код" in world.browser().get(link["path"] + mark).all("button")

    def test_an_expired_invitations_number_is_fixed_with_its_notes(self, world, agency, olga):
        expired = world.ended_invitation(agency, world.user(ANNA), "Expired")
        with world.transaction():
            add_note(Actor(agency.owner.id, agency.id), expired, {"text": "Звонить вечером"})

        form = olga.get(f"{agency.url}/invitations/{expired}").click("Исправить номер")
        form.submit("Продолжить", phoneNumber=BORIS).submit("Отправить приглашение")

        new_id = world.owner_api(agency).get(INVITATIONS).json["items"][0]["invitationId"]
        assert "Звонить вечером" in olga.get(f"{agency.url}/invitations/{new_id}").text

    def test_the_quotas_refusal_leads_to_verification(self, world):
        world.configure(unverified_invites_per_day=1)
        newcomer = world.unverified()
        world.invite(newcomer)
        form = world.browser(newcomer.owner).get(f"{newcomer.url}/invite")

        page = form.submit("Продолжить", phoneNumber=ANNA).click(
            "Проверенная компания может приглашать больше"
        )

        assert page.all("#verification h2")


@pytest.mark.parametrize("is_unusual", [False, True])
def test_the_invite_form_folds_only_what_is_usual(world, agency, olga, is_unusual):
    role = {"targetRoleId": agency.manager_role_id} if is_unusual else {}
    check = olga.get(f"{agency.url}/invite").submit("Продолжить", phoneNumber=ANNA, **role)

    folded = check.submit("Изменить").html.select_one("details:has([name=targetRoleId])")

    assert folded.has_attr("open") == is_unusual


@pytest.mark.slow
def test_the_reason_for_a_removal_outlives_the_return(world, agency, olga, removed):
    world.api(removed).accept(world.invite(agency, ANNA))
    assert "Увела клиентов" in olga.get(f"{agency.url}/team/{removed.id}").text

    with world.transaction():
        erase_person(ANNA)
    assert world.rows("SELECT FROM identity.team_spells WHERE end_reason IS NOT NULL") == []
