"""Walks every route as a manager of one office, to whom the rest of the company does not exist.

A new route fails here until it is put in one of the groups below.
"""

import re
from datetime import timedelta
from difflib import unified_diff
from io import BytesIO
from typing import NamedTuple
from urllib.parse import urlencode
from uuid import uuid4
from zipfile import ZipFile

import pytest

from portal.companies.access import Access
from portal.companies.offices import NO_OFFICE
from portal.core import clock
from portal.core.db.session import Model
from tests.support.api import COMPANY
from tests.support.inbound_hooks import InboundHook
from tests.support.lists import as_csv, paste, upload
from tests.support.offices import ask_to_join, join_link, manager_of, member_of, office
from tests.support.paperwork import DOCUMENTS, ask, publish, receipts_of, withdraw
from tests.support.staff import MY_STAFF, report_lost, staff_record
from tests.support.system_roles import AGENT_ROLE_ID
from tests.support.team import MEMBERS, remove

pytestmark = pytest.mark.slow

SECRET = "Тайна"  # in the name of everything beyond the manager's office

# Blueprints that show nothing on the strength of managing a company.
NOT_A_MANAGERS = r"""
    static signin signup first_run invitee join_by_link home account change_phone oauth
    oauth_endpoints
    no_code passkeys platform_sign_in platform_logout confirming whose_account new_phone
    documents own_paperwork api\.paperwork\.(own_receipts|withdraw)
    api\.staff\.(list_mine|confirm|decline)
    help health logos sms_reports operator_\w+ api\.auth api\.me api\.platform api\.reference
    api\.inbound_hooks\.call
"""
# They need the whole company or a sync key, and answer 403 whatever the id.
CLOSED = r"""
    offices roles company\.save profile leaving integrations apps webhooks
    api\.events api\.integrations api\.team\.(set_roles|create_role|update_role|delete_role)
    api\.company\.change api\.offices\.create api\.sync
    publishing questions erasing agreements\.remind emails inbound_hooks crm_matching
    crm\.(show|form|connect|retry|disconnect) api\.webhooks api\.inbound_hooks
    api\.paperwork\.(publish|publish_version|retire|set_questions|erase)
"""
# Each is read with every query beside it. Ids in the path are of the manager's own things.
SEARCHES = ["", f"q={SECRET}", "q=916", f"officeId={NO_OFFICE}", "officeId={office_id}"]
OF_INVITATIONS = [
    *SEARCHES,
    *(f"status={s}" for s in ("Pending", "Accepted", "Declined", "Revoked", "Expired")),
    f"targetRoleId={AGENT_ROLE_ID}",
    "recruiterId={user_id}",
    "source=Api",
]
OF_MEMBERS = [*SEARCHES, "status=Ended", f"roleId={AGENT_ROLE_ID}"]
OF_STAFF = [*SEARCHES, "status=Declined", f"roleId={AGENT_ROLE_ID}"]
OF_REQUESTS = ["", "status=Approved", "status=Rejected"]
READS = {
    "overview.index": [""],
    "overview.activity": [*SEARCHES[:3], "actorId={user_id}", "kind=Company", "kind=Joining"],
    "invitations.index": [*OF_INVITATIONS, "status=NotDelivered", "progress=None"],
    "invitations.show": [""],
    "invitations.confirm_revoking": ["selected={own}&selected={invitation_id}"],
    "invite.form": [""],
    "invite.review": [""],
    "lists.form": [""],
    "lists.preview": [""],
    "lists.left_out": [""],
    "sent_lists.show": [""],
    "select_all.show": [""],
    "export.download": OF_INVITATIONS,
    "export.team": OF_MEMBERS,
    "join_links.index": [""],
    "join_links.form": [""],
    "join_links.show": [""],
    "join_links.poster": [""],
    "join_requests.index": OF_REQUESTS,
    "waiting_calls.index": [""],
    "waiting_calls.review": [""],
    "crm.not_dismissed": [""],
    "team.index": OF_MEMBERS,
    "team.member": [""],
    "team.edit_form": [""],
    "team.confirm_removal": [""],
    "pausing.pause": [""],
    "pausing.lost_phone": [""],
    "agreements.index": [*SEARCHES[:3], "status=Behind", "status=Ended"],
    "agreements.of_one": [""],
    "agreements.receipt": [""],
    "api.paperwork.list_documents": [""],
    "api.paperwork.list_questions": [""],
    "api.paperwork.members_receipts": [""],
    "staff.index": OF_STAFF,
    "staff.poster": [""],
    "staff.text": [""],
    "report.index": ["", "by=recruiterId", "by=source"],
    "report.people": [
        *(f"who={who}" for who in ("joined", "left", "headcount")),
        "who=headcount&officeId={office_id}",
        "who=joined&recruiterId={user_id}",
    ],
    "report.download": [""],
    "company.form": [""],
    "api.invitations.index": [*OF_INVITATIONS, "invitedByUserId={user_id}", "externalId=X"],
    "api.invitations.read": [""],
    "api.team.list_members": [*OF_MEMBERS, f"externalId={SECRET}"],
    "api.staff.list_records": OF_STAFF,
    "api.team.read_member": [""],
    "api.team.list_roles": [""],
    "api.offices.index": [""],
    "api.joining.list_links": [""],
    "api.joining.list_requests": OF_REQUESTS,
    "api.company.read": [""],
}
# They change what the path names.
BY_PATH = r"""
    invitations\.(add_note|delete_note|revoke) lists\.(choose_columns|amend_or_confirm|delete)
    join_requests\.reopen pausing api\.staff\.remove_record
    api\.team\.(pause_member|resume_member|report_lost_phone)
    select_all\.confirm join_links\.delete team\.(edit|remove|set_roles|add_note|delete_note)
    api\.invitations\.(revoke|resend)
    api\.team\.(change_member|remove_member) api\.offices\.(rename|archive)
    api\.joining\.(delete_link|approve|reject)
"""
# They change what the body names.
BY_BODY = r"""
    invitations\.(confirm_revoking|revoke_selected|invite_again|resend) invite\.(check|send)
    join_links\.create join_requests\.(approve|reject) team_in_bulk\.(move|roles|remove)
    api\.invitations\.(invite|invite_batch) api\.joining\.create_link
    staff\.(text|remove) api\.staff\.put_records waiting_calls\.pass_over
"""
# They name nothing. What they show is checked below; the last only sets the caller's own choice.
BY_NOTHING = r"select_all\.plan lists\.upload api\.invitations\.preview overview\.choose_digest"

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_NEW_EACH_TIME = (
    r'name="(?:csrf_token|submission|key)" value="[^"]*"|"traceId": ?"[^"]*"|/i/[\w-]+'
    r"|gAAAA[\w%-]+"  # what one step of a form seals for the next
)


def is_in(group, endpoint):
    return any(re.fullmatch(rf"{each}(\..+)?", endpoint) for each in group.split())


class Route(NamedTuple):
    endpoint: str
    method: str
    rule: object

    @property
    def names_something(self):
        return bool(self.rule.arguments - {"company_id", "extension", "action"})

    @property
    def group(self):
        for group in (NOT_A_MANAGERS, CLOSED):
            if is_in(group, self.endpoint):
                return group
        if self.method == "GET":
            return READS if self.endpoint in READS else None
        return next((g for g in (BY_PATH, BY_BODY, BY_NOTHING) if is_in(g, self.endpoint)), None)


def routes(app, *groups):
    found = [
        Route(rule.endpoint, method, rule)
        for rule in app.url_map.iter_rules()
        for method in sorted(rule.methods - {"HEAD", "OPTIONS"})
    ]
    return [route for route in found if route.group in groups]


def with_paperwork(world, company):
    """Nothing is required, so that anyone can still join."""
    publish(world.owner_api(company), required=False)
    ask(world.owner_api(company), {"key": "about", "label": "О себе", "type": "Text"})
    return company


class Place:
    """One of everything, in an office or in none."""

    def __init__(self, world, company, office_id, name, by, browser):
        self.phones, api = [], world.api(by, company)
        terms = {"officeId": office_id, "by": by, "externalId": "X"}

        def phone():
            self.phones.append(world.phone())
            return self.phones[-1]

        def invited(number):
            return world.invite(company, number, inviteeName=name, **terms)

        member, former = (member_of(world, company, office_id, name=name, by=by) for _ in range(2))
        self.phones += [member.phone, former.phone]
        own_id = name if office_id else f"{name} 2"  # no two members share one
        assert api.patch(f"{MEMBERS}/{member.id}", externalId=own_id).status_code == 200
        (version,) = api.get(DOCUMENTS).json["items"]
        for person in (member, former):
            reply = {"acceptedVersionIds": version["versionId"], "answers.about": name}
            world.browser(person).post(f"/account/documents/{company.id}", reply)
        withdraw(world, member)
        lost = member_of(world, company, office_id, name=name, by=by)
        assert report_lost(api, lost, phone()).status_code == 201
        listed, refuser = staff_record(world, company, phone(), name, **terms), world.user(phone())
        refused = staff_record(world, company, refuser.phone, name, **terms)
        assert world.api(refuser).post(f"{MY_STAFF}/{refused}/decline").status_code == 200
        remove(api, former, reason=name)
        waiting, decliner = invited(phone()), world.user(phone())
        world.api(decliner).decline(invited(decliner.phone))
        api.revoke(invited(phone()))
        with clock.set_back(timedelta(days=20)):
            invited(phone())
        browser.post(f"{company.url}/invitations/{waiting}/notes", {"text": name})
        link = join_link(world, company, name=name, officeId=office_id)
        asked = [phone() for _ in range(3)]
        for number in asked:
            ask_to_join(world, link, name, number)
        sql = "SELECT id FROM identity.join_requests WHERE phone_number = :phone"
        requests = [world.rows(sql, phone=number)[0].id for number in asked]
        for id_, verb in zip(requests[1:], ("approve", "reject"), strict=True):
            assert api.post(f"{COMPANY}/join-requests/{id_}/{verb}").status_code == 200
        foreign = f"+49151{world.phone()[-8:]}"  # which waits for a manager
        InboundHook(world, company, name=name, officeId=office_id).send(foreign, name=name)
        sql = "SELECT id FROM identity.inbound_calls WHERE phone_number = :phone"
        (call,) = world.rows(sql, phone=foreign)
        sql = "SELECT id FROM identity.invitation_notes WHERE invitation_id = :id"
        sent = upload(browser, company, as_csv([name, phone()]), f"{name}.csv")
        self.ids = {
            "list_id": sent.submit("Отправить 1 приглашение").path.rpartition("/")[2],
            "office_id": office_id or uuid4(),
            "user_id": member.id,
            "receipt_id": receipts_of(api, member)[0]["receiptId"],
            "record_id": listed,
            "call_id": call.id,
            "invitation_id": waiting,
            "note_id": world.rows(sql, id=waiting)[0].id,
            "link_id": link["joinLinkId"],
            "join_link_id": link["joinLinkId"],
            "join_request_id": requests[0],
            "request_id": requests[2],  # the rejected one, which can be put back
            "draft_id": paste(browser, company, f"{name} {phone()}").path.rpartition("/")[2],
            "run_id": browser.post(f"{company.url}/invitations/all/Revoke").path.split("/")[-1],
        }

    @property
    def traces(self):
        return [SECRET, *map(str, self.ids.values()), *(phone[-10:] for phone in self.phones)]


class Scene:
    def __init__(self, world, agency):
        self.world, self.agency = world, with_paperwork(world, agency)
        self.centre = office(world, agency, "Центр")
        self.north = office(world, agency, f"{SECRET} на севере")
        self.manager = manager_of(world, agency, self.centre, name="Дмитрий")
        self.browser, self.api = world.browser(self.manager), world.api(self.manager, agency)
        self.token = self.browser.get("/").value("csrf_token")

    def fill_their_own(self):
        self.own = Place(self.world, self.agency, self.centre, "Своя", self.manager, self.browser)

    def fill_the_rest(self):
        world, agency = self.world, self.agency
        other = manager_of(world, agency, self.north, name=SECRET)
        return [
            Place(world, agency, office_id, SECRET, by, world.browser(by))
            for office_id, by in ((self.north, other), (None, agency.owner))
        ]

    def another_company(self):
        rival = with_paperwork(self.world, self.world.company())
        office_id, browser = office(self.world, rival, SECRET), self.world.browser(rival.owner)
        return Place(self.world, rival, office_id, SECRET, rival.owner, browser)

    def open(self, route, ids, query="", body=None, **more):
        """The status and all the words, with the page that a redirect leads to."""
        values = {"company_id": self.agency.id, "extension": "csv", **ids, **more}
        _, url = route.rule.build({n: values.get(n, uuid4()) for n in route.rule.arguments})
        options = {"buffered": True, "query_string": query}
        if route.endpoint.startswith("api."):
            path = url.removeprefix("/api/v1")
            answer = self.api.call(route.method, path, body, key=uuid4(), **options)
        else:
            form = {**(body or {}), "csrf_token": self.token} if route.method == "POST" else None
            options |= {"method": route.method, "data": form, "follow_redirects": True}
            answer = self.browser.http.open(url, **options)
        return answer.status_code, re.sub(_NEW_EACH_TIME, "", words_in(answer))

    def read_everything(self, queried):
        seen = {}
        for route in routes(self.world.app, READS):
            for query in READS[route.endpoint]:
                query = query.format(own=self.own.ids["invitation_id"], **queried)
                for extension in ("csv", "xlsx")[: 1 + ("extension" in route.rule.arguments)]:
                    answer = self.open(route, self.own.ids, query, extension=extension)
                    seen[route.endpoint, query, extension] = answer
        return seen

    def stored(self):
        tables = [t.fullname for t in Model.metadata.sorted_tables]
        # Looking at a page writes the first two, and any answered batch the third.
        kept = [t for t in tables if not re.search("visits|sessions|idempotency|submissions", t)]
        row = "CAST(to_jsonb(t) - 'access_version' AS text)"  # taking a company's lock is no change
        sql = " UNION ALL ".join(f"SELECT {row} FROM {table} t" for table in kept)
        return sorted(self.world.rows(sql))


def words_in(answer):
    if not answer.data.startswith(b"PK"):
        return answer.text
    with ZipFile(BytesIO(answer.data)) as workbook:
        return "".join(workbook.read(n).decode() for n in workbook.namelist() if "xl/" in n)


def traces_in(text, places, *, but=""):
    """`but` is what the manager typed, which a page may repeat."""
    text = re.sub(r"(?<=\d)[\s()\u2011-]+(?=\d)", "", text) + text
    return [t for place in places for t in place.traces if t in text and t not in but]


def differences(one, other):
    lines = ([str(status), *text.splitlines()] for status, text in (one, other))
    return [line for line in unified_diff(*lines, n=0) if not line.startswith(("---", "+++", "@@"))]


def bodies(route, place, phone):
    """Each names something of the place, in every field that any of the routes reads."""
    ids = {name: str(id_) for name, id_ in place.ids.items()}
    inviting = {"phoneNumber": phone, "officeId": ids["office_id"]}
    if route.endpoint.startswith("api."):
        return {
            "api.invitations.invite": [inviting],
            "api.invitations.invite_batch": [{"items": [inviting]}],
            "api.joining.create_link": [{"name": "Новое", "officeId": ids["office_id"]}],
            "api.team.change_member": [{"displayName": "Новое"}],
            "api.team.report_lost_phone": [{"phoneNumber": phone}],
            "api.staff.put_records": [{"items": [inviting | {"name": "Новое"}]}],
            "api.offices.rename": [{"name": "Новое"}],
        }.get(route.endpoint, [None])
    if route.endpoint.startswith("invite."):
        correcting = {"phoneNumber": phone, "replaces": ids["invitation_id"]}
        return [each | {"key": str(uuid4())} for each in (inviting, correcting)]
    if route.endpoint == "join_links.create":
        return [{"name": "Новое", "officeId": ids["office_id"]}]
    if route.endpoint == "pausing.lost_phone":
        return [{"phoneNumber": phone}, {"later": "1"}]
    if route.endpoint.startswith("staff."):
        return [{"selected": ids["record_id"]} | sending for sending in ({}, {"listed": ""})]
    selected = [ids["invitation_id"], ids["user_id"], ids["join_request_id"], ids["call_id"]]
    return [{"selected": selected, "go": "1", "text": "Новое", "displayName": "Новое"}]


@pytest.fixture
def scene(world, agency):
    return Scene(world, agency)


def test_every_route_is_in_a_group(world):
    assert [(route.method, route.endpoint) for route in routes(world.app, None)] == []
    assert {route.endpoint for route in routes(world.app, READS)} == READS.keys()


def test_no_page_file_or_count_changes_when_the_rest_of_the_company_fills(world, scene):
    scene.fill_their_own()
    stranger = world.user()
    queried = {"office_id": scene.north, "user_id": stranger.id, "invitation_id": uuid4()}
    world.work()
    before = scene.read_everything(queried)
    rest = scene.fill_the_rest()
    by_stranger = world.invite(
        scene.agency,
        stranger.phone,
        inviteeName=SECRET,
        officeId=scene.north,
        targetRoleId=scene.agency.manager_role_id,
    )
    world.api(stranger).accept(by_stranger)
    member_of(world, scene.agency, scene.north, name=SECRET, by=stranger)
    world.work()
    after = scene.read_everything(queried)

    assert {key: status for key, (status, _) in after.items() if status != 200} == {}
    assert [(key, line) for key in after for line in differences(before[key], after[key])] == []
    for key, (_, text) in after.items():
        assert traces_in(text, rest, but=key[1]) == [], key


def test_the_walk_finds_traces_once_the_limit_is_ignored(scene, monkeypatch):
    rest = scene.fill_the_rest()
    monkeypatch.setattr(Access, "within_reach", lambda self, column: column.is_(None) | True)
    lists = ("export.team", "export.download", "team.index", "api.joining.list_requests")
    lists += ("staff.index", "api.staff.list_records")
    for route in routes(scene.world.app, READS):
        for extension in ("csv", "xlsx") if route.endpoint in lists else ():
            found = traces_in(scene.open(route, {}, extension=extension)[1], rest)
            assert SECRET in found
            assert {*found} & {phone[-10:] for place in rest for phone in place.phones}


def test_what_is_beyond_the_office_is_treated_as_another_companys(world, scene):
    rest, foreign, phone = scene.fill_the_rest(), scene.another_company(), world.phone()
    by_id = [route for route in routes(world.app, READS) if route.names_something]
    before = scene.stored()

    def answers(route, place):
        found = [scene.open(route, place.ids, body=b) for b in bodies(route, place, phone)]
        for _, text in found:
            assert traces_in(re.sub(_UUID, "", text), [place]) == [], route
        return [(status, re.sub(_UUID, "", text)) for status, text in found]

    for route in [*by_id, *routes(world.app, BY_PATH, BY_BODY)]:
        expected = answers(route, foreign)
        for place in rest:
            for pair in zip(expected, answers(route, place), strict=True):
                assert differences(*pair) == [], route
        if route.method == "GET" and route.endpoint != "waiting_calls.review":  # back to its list
            assert expected[0][0] == 404, route
        assert scene.stored() == before, route

    for place in rest:
        query = urlencode({"replaces": place.ids["invitation_id"]})
        assert scene.browser.get(f"{scene.agency.url}/invite?{query}").status_code == 404


def test_what_needs_the_whole_company_is_forbidden(world, scene):
    before, ids = scene.stored(), {"user_id": scene.manager.id, "office_id": scene.north}
    statuses = {(r.method, r.endpoint): scene.open(r, ids)[0] for r in routes(world.app, CLOSED)}
    assert {route: status for route, status in statuses.items() if status != 403} == {}
    assert scene.stored() == before


def test_lists_and_select_all_know_nothing_of_the_rest(world, scene):
    scene.fill_their_own()
    rest = scene.fill_the_rest()
    phones = [phone for place in rest for phone in place.phones]
    file = {"file": (BytesIO(as_csv(*([phone] for phone in phones))), "list.csv")}
    rows = scene.api.post(f"{COMPANY}/agent-invitations/previews", data=file).json["rows"]
    assert [(row["verdict"], row["message"]) for row in rows] == [("New", None)] * len(phones)

    def preview(numbers):
        return re.sub(
            r"/i/\S+|\d{3}\W?\d\d\W?\d\d(?!\d)",
            "",
            paste(scene.browser, scene.agency, *numbers).text,
        )

    assert preview(phones) == preview([world.phone() for _ in phones])

    for action in ("Resend", "Revoke", "InviteAgain"):
        page = scene.browser.post(f"{scene.agency.url}/invitations/all/{action}")
        assert "Своя" in page.text
        assert traces_in(page.response.text, rest) == []
    for action in ("move", "remove"):
        page = scene.browser.post(f"{scene.agency.url}/team/several/{action}", {"all": "1"})
        assert "Своя" in page.text
        assert traces_in(page.response.text, rest) == []


def test_anothers_list_is_no_filter_even_for_their_own_office(world, scene):
    owner = world.browser(scene.agency.owner)
    page = paste(owner, scene.agency, f"Анна {world.phone()}")
    page = page.submit("Отправить 1 приглашение", officeId=scene.centre)
    answers = page.click("Следить за ответами")
    assert answers.all("td.who a") == scene.browser.get(answers.path).all("td.who a")[:1] != []
    assert scene.browser.open(answers.url).all("td.who a") == []


def test_one_who_left_another_office_and_asks_to_join_is_a_stranger(world, agency, centre, north):
    manager, boris = manager_of(world, agency, centre), member_of(world, agency, north, name=SECRET)
    link = join_link(world, agency, officeId=centre)
    remove(world.owner_api(agency), boris)
    ask_to_join(world, link, "Борис", boris.phone)

    page = world.browser(manager).get(f"{agency.url}/activity")
    assert "Борис" in page.text
    assert SECRET not in page.response.text
    assert str(boris.id) not in page.response.text
