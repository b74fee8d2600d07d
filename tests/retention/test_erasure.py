import json
import re

import pytest

from portal.companies.errors import LastOwner
from portal.companies.lifecycle import add_owner
from portal.core.phones import is_erased
from portal.integrations.catalogue import ALL_EVENTS
from portal.invitations.reading.queries import find_invitation_unchecked
from portal.lists import sending
from portal.retention.erasure import erase_person
from portal.sms.stops import decline_and_opt_out
from tests.support.api import INVITATIONS, ApiClient
from tests.support.databases import contents
from tests.support.fake_provider import fake_provider
from tests.support.integrations import USER_CHANGED, api_key, receiving
from tests.support.lists import invited, paste
from tests.support.platform import Platform
from tests.support.sms import THROTTLED, Smsc, ask_for_code, messages, queue_only
from tests.support.team import HIRING, INTEGRATIONS, MEMBERS, remove, statuses

PHONE, OLD_PHONE = "+79123456789", "+79265550199"
NAME = "Аглая Епанчина"
OTHERS = ["+79031110001", "+79031110002", "+79031110003"]
SHOWN = {200, 302, 303, 410}  # the last is the link of an ended invitation
HISTORY = [
    "identity.users",
    "identity.company_invitations",
    "identity.agent_memberships",
    "identity.role_assignments",
    "identity.events",
    "notifications.sms_messages",
]


def erase(world, phone=PHONE):
    with world.transaction():
        return erase_person(phone)


def mentions(text, *phones):
    plain = re.sub(r"[\s()-]", "", text.lower())
    return any(trace in plain for trace in ["епанчина", *(phone[-10:] for phone in phones)])


def tables_that_know(world, *phones):
    stored = contents(world.settings.database_url)
    return {table for table, rows in stored.items() if mentions("".join(rows), *phones)}


def ids(world):
    return {table: set(world.rows(f"SELECT id FROM {table}")) for table in HISTORY}


def opt_out(world, person, invitation_id):
    with world.transaction():
        decline_and_opt_out(person.id, find_invitation_unchecked(invitation_id).invitation)


@pytest.fixture
def aglaya(world):
    return world.user(PHONE, NAME)


class Career:
    """She has been everything that a person can be to the portal."""

    def __init__(self, world, agency, aglaya):
        for status in ("Declined", "Revoked", "Expired", "Accepted"):
            world.ended_invitation(agency, aglaya, status)
        remove(world.owner_api(agency), aglaya)
        world.member(agency, world.role(agency, HIRING, INTEGRATIONS), person=aglaya)
        self.sent = world.invite(agency, by=aglaya)
        self.waiting = world.invite(agency, PHONE, inviteeName=NAME, externalId=f"crm:{PHONE}")

        elsewhere, suspended = world.company(), world.company()
        remove(world.owner_api(elsewhere), world.member(elsewhere, person=aglaya))
        opt_out(world, aglaya, world.invite(elsewhere, PHONE, inviteeName=NAME))
        self.overdue = world.ended_invitation(elsewhere, aglaya, "Overdue")
        world.member(suspended, person=aglaya)
        world.suspend(suspended)
        self.olga = world.browser(agency.owner)
        self.draft = paste(self.olga, agency, f"{NAME};8 (912) 345-67-89", f"Борис;{OTHERS[0]}")
        self.api, self.browser = world.api(aglaya), world.sign_in(aglaya)
        self.key = ApiClient(world.app, api_key(world, agency, by=aglaya).secret)


@pytest.fixture
def career(world, agency, aglaya):
    return Career(world, agency, aglaya)


@pytest.mark.slow
def test_no_table_keeps_the_phone_or_the_name_and_the_history_keeps_its_rows(world, career):
    assert tables_that_know(world, PHONE) == {
        *(table for table in HISTORY if table != "identity.role_assignments"),
        "identity.import_drafts",
        "notifications.opt_outs",
    }
    before = ids(world)

    erased = erase(world)
    world.work()

    assert tables_that_know(world, PHONE) == set()
    assert [table for table, rows in ids(world).items() if not before[table] <= rows] == []
    assert (erased.memberships_ended, erased.invitations, erased.imports) == (2, 10, 1)


@pytest.mark.slow
def test_erasure_ends_memberships_invitations_and_every_way_in(world, agency, career):
    erase(world)

    ended = statuses(world, career.waiting, career.sent, career.overdue)
    assert ended == ["Revoked", "Pending", "Expired"]
    members = world.owner_api(agency).get(MEMBERS).json["items"]
    assert [member["userId"] for member in members] == [str(agency.owner.id)]
    assert career.api.get("/me").status_code == 401
    assert career.key.get(INVITATIONS).status_code == 401
    assert career.browser.get("/account").path.startswith("/sign-in")


@pytest.mark.slow
def test_every_page_export_and_api_route_still_shows_their_rows(world, agency, aglaya):
    with receiving(world, agency) as receiver:
        career = Career(world, agency, aglaya)
        erase(world)
        world.work()
    told = {m["data"].get("id"): m["data"] for m in receiver.taken}[str(career.waiting)]
    assert (told["status"], is_erased(told["phoneNumber"])) == ("Revoked", True)
    sql = "SELECT id FROM identity.company_invitations WHERE company_id = :id"
    invitation_ids = [row.id for row in world.rows(sql, id=agency.id)]
    values = {
        "company_id": [agency.id],
        "invitation_id": invitation_ids,
        "link": list(map(str, invitation_ids)),
        "user_id": [aglaya.id],
        "draft_id": [career.draft.path.rpartition("/")[2]],
        "endpoint_id": [receiver.endpoint.id],
        "extension": ["csv", "xlsx"],
    }
    urls = {
        rule.build({name: values[name][n % len(values[name])] for name in rule.arguments})[1]
        for rule in world.app.url_map.iter_rules()
        if "GET" in rule.methods and rule.arguments <= values.keys()
        for n in range(len(invitation_ids))
    } - {"/metrics", "/i/", "/start", "/start/code", "/sign-in/oidc", "/sign-in/oidc/callback"}
    world.operator(agency.owner.phone)
    urls -= {
        url for url in urls if url.startswith(("/operator/people/", "/operator/proof", "/oauth/"))
    }
    urls -= {url for url in urls if url.startswith(("/s/", "/r/"))}  # no invitation's links
    urls |= {f"{agency.url}/team?status=Ended", f"{agency.url}/invitations?q=9123"}
    people = f"{agency.url}/report/people"
    urls = urls - {people} | {f"{people}?who={who}" for who in ("joined", "left", "headcount")}
    api, platform = world.owner_api(agency), Platform(world)
    synced = {url for url in urls if re.match(r"/api/v1/platform/(users|events|.*/members)", url)}

    def fetch(url):
        if url.startswith("/api/v1"):
            caller = platform if url in synced else api
            return caller.call("GET", url.removeprefix("/api/v1"), buffered=True)
        return career.olga.http.get(url, buffered=True)

    answers = {url: fetch(url) for url in urls}
    texts = {url: answer.data.decode(errors="replace") for url, answer in answers.items()}
    refused = {url: a.status_code for url, a in answers.items() if a.status_code not in SHOWN}
    hers = f"{agency.url}/team/{aglaya.id}"
    gone = [hers, f"{hers}/edit", f"{hers}/remove", f"/api/v1{MEMBERS}/{aglaya.id}"]
    gone += [f"{hers}/pause", f"{hers}/lost-phone", f"/api/v1/platform/users/{aglaya.id}"]
    assert refused == dict.fromkeys(gone, 404)
    pages = [url for url in urls if not url.startswith("/api/")]
    assert [url for url in pages if "erased-" in texts[url]] == []
    own = [url for url in urls if url.startswith((agency.url, "/i/", "/api/v1/companies"))]
    assert [url for url in own if "епанчина" in texts[url].lower() or PHONE in texts[url]] == []
    assert len(api.get(INVITATIONS).json["items"]) == len(invitation_ids)
    assert len(synced) == 4
    assert [url for url in synced if mentions(str(answers[url].json), PHONE)] == []
    everything = str(platform.feed(*ALL_EVENTS))
    assert (str(aglaya.id) in everything, mentions(everything, PHONE)) == (True, False)


def test_a_phone_with_no_account_is_erased_and_its_sms_never_goes(world, agency):
    invitation_id = world.invite(agency, PHONE, inviteeName=NAME)
    queue_only(world)
    ask_for_code(world, PHONE)

    erased = erase(world)

    assert (erased.user_id, erased.invitations, erased.messages) == (None, 1, 2)
    assert world.sms(PHONE) == []
    assert messages(world) == ["Cancelled"] * 2
    assert statuses(world, invitation_id) == ["Revoked"]
    assert tables_that_know(world, PHONE) == set()


def test_a_code_that_is_in_mid_send_is_not_tried_again(world, aglaya, travel):
    with fake_provider() as server:
        provider = Smsc(server)
        world.configure(**provider.settings)
        provider.on_send = lambda _: erase(world) and THROTTLED
        ask_for_code(world, PHONE)
        world.work()
        travel(minutes=1)
        world.work()

    assert len(provider.phones) == 1
    assert messages(world) == ["Cancelled"]


def test_nobody_else_loses_anything(world, agency, aglaya):
    world.member(agency, name="Борис")
    world.invite(agency, inviteeName="Вера")
    paste(world.browser(agency.owner), agency, "Глеб;+7 712 345-67-89")  # differs in one digit
    before = contents(world.settings.database_url)

    erase(world)

    after = contents(world.settings.database_url)
    assert {table for table in before if before[table] != after[table]} == {
        "identity.users",
        "identity.events",
        "identity.erased_phones",
    }
    (rewritten,) = map(json.loads, set(before["identity.events"]) - set(after["identity.events"]))
    assert (rewritten["type"], rewritten["subject_id"]) == (USER_CHANGED, str(aglaya.id))
    blanked = rewritten["payload"] | {"phoneNumber": None, "name": None}
    assert rewritten | {"payload": blanked} in map(json.loads, after["identity.events"])
    assert len(set(before["identity.users"]) - set(after["identity.users"])) == 1


class TestAnEarlierPhone:
    @pytest.fixture(autouse=True)
    def moved(self, world, agency):
        person = world.user(OLD_PHONE, NAME)
        world.owner_api(agency).revoke(world.invite(agency, OLD_PHONE, inviteeName=NAME))
        world.member(agency, person=person)
        remove(world.owner_api(agency), person)
        opt_out(world, person, world.invite(agency, OLD_PHONE))
        ask_for_code(world, OLD_PHONE)
        world.work()
        world.change_phone(person, PHONE)

    def test_goes_with_the_current_one(self, world):
        erase(world)
        assert tables_that_know(world, PHONE, OLD_PHONE) == set()

    def test_rule_12_is_not_erased_by_the_number_alone(self, world):
        before = contents(world.settings.database_url)["identity.company_invitations"]

        erased = erase(world, OLD_PHONE)

        assert (erased.user_id, erased.invitations, erased.earlier_holder_kept) == (None, 0, True)
        assert contents(world.settings.database_url)["identity.company_invitations"] == before

    @pytest.mark.slow
    @pytest.mark.parametrize("has_account", [True, False])
    def test_is_left_to_whoever_may_have_it_now(self, world, has_account):
        invitation_id = world.invite(world.company(), OLD_PHONE)
        if has_account:
            world.api(world.user(OLD_PHONE)).decline(invitation_id)
        before = world.invitation(invitation_id)

        erased = erase(world)

        assert world.invitation(invitation_id) == before
        assert erased.invitations == 3  # those from her own time with it


def test_the_only_owner_is_refused_until_there_is_another(world, agency, aglaya):
    world.member(agency, person=aglaya)
    own = world.company("Своё дело", owner=aglaya)
    before = contents(world.settings.database_url)

    with pytest.raises(LastOwner) as refusal, world.app.app_context():
        erase(world)
    assert refusal.value.company == f"Своё дело ({own.id})"
    assert contents(world.settings.database_url) == before

    with world.transaction():
        add_owner(own.id, OTHERS[0], None)
    assert erase(world).memberships_ended == 2


class TestAnUploadedList:
    @pytest.fixture
    def olga(self, world, agency):
        return world.browser(agency.owner)

    @pytest.mark.slow
    @pytest.mark.parametrize("place", [0, 3])
    def test_does_not_bring_them_back_when_columns_are_chosen_again(
        self, world, agency, olga, place
    ):
        lines = [f"Борис;{phone}" for phone in OTHERS]
        lines.insert(place, f"{NAME};8 912 345 67 89")
        page = paste(olga, agency, *lines)
        erase(world)

        olga.get(page.path).submit("Взять эти столбцы").submit("Отправить 3 приглашения")

        assert invited(world) == [(phone, "Борис") for phone in OTHERS]
        assert tables_that_know(world, PHONE) == set()

    def test_opens_with_nobody_left_in_it(self, world, agency, olga):
        page = paste(olga, agency, f"{NAME};{PHONE}")
        erase(world)
        assert olga.get(page.path).status_code == 200
        assert olga.post(f"{page.path}/columns", {"phoneColumn": 1}).status_code == 200

    @pytest.mark.slow
    def test_finishes_sending_without_them(self, world, agency, olga, monkeypatch):
        monkeypatch.setattr(sending, "CHUNK_SIZE", 1)
        paste(olga, agency, *OTHERS[:2], PHONE, OTHERS[2]).submit("Отправить 4 приглашения")

        erase(world)
        world.work()

        assert [phone for phone, _ in invited(world)] == OTHERS
        assert tables_that_know(world, PHONE) == set()

    def test_loses_a_number_that_was_typed_as_a_fix(self, world, agency, olga):
        page = paste(olga, agency, f"Борис;{OTHERS[0]}", f"{NAME};8 912 345")
        page.submit("Проверить исправления", **{"written_phone-2": PHONE})
        erase(world)
        assert tables_that_know(world, PHONE) == set()

    def test_loses_a_foreign_number_in_its_local_spelling(self, world, agency, olga):
        paste(olga, agency, f"Борис;{OTHERS[0]}", f"{NAME};077 12-34-56")
        erase(world, "+37477123456")
        assert tables_that_know(world) == set()


def test_the_number_can_be_invited_and_sign_up_afresh(world, agency, aglaya):
    world.member(agency, person=aglaya)
    erase(world)

    invitation_id = world.owner_api(agency).invite(PHONE).json["invitationId"]
    ask_for_code(world, PHONE)
    proof = {"phoneNumber": PHONE, "code": world.last_code(PHONE)}
    granted = world.api().post("/auth/tokens", proof).json
    newcomer = ApiClient(world.app, granted["accessToken"])

    assert granted["userId"] != str(aglaya.id)
    assert newcomer.accept(invitation_id).status_code == 200
    assert newcomer.get("/me").json["name"] is None


def test_erasing_twice_finds_nothing_the_second_time(world, agency, aglaya):
    world.member(agency, person=aglaya)
    erase(world)
    before = contents(world.settings.database_url)

    assert not any(erase(world).model_dump().values())
    assert contents(world.settings.database_url) == before


def test_rule_11_an_earlier_number_that_went_to_someone_else_stays_theirs(world, agency):
    shared = world.phone()
    world.change_phone(world.member(agency, person=world.user(shared)), aglayas := world.phone())
    boris = world.member(agency, person=world.user(shared, "Борис"))
    remove(world.owner_api(agency), boris)
    world.change_phone(boris, world.phone())

    with world.transaction():
        erase_person(aglayas)

    left = "SELECT last_name FROM identity.agent_memberships WHERE last_phone = :phone"
    invited = "SELECT accepted_by_user_id FROM identity.company_invitations WHERE phone_number = :p"
    assert world.rows(left, phone=shared) == [("Борис",)]
    assert world.rows(invited, p=shared) == [(boris.id,)]
