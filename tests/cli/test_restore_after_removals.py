"""A restore brings back nothing that was taken away after its backup."""

import io
import json
import zipfile
from datetime import timedelta
from types import SimpleNamespace

import pytest

from portal.accounts.operators import SHELL
from portal.accounts.sign_in_links import issue_sign_in_link, owner_of_link
from portal.app import create_app
from portal.console import operators, people
from portal.core.db.session import db
from portal.invitations.reading.queries import find_invitation_unchecked
from portal.retention.candidates import erase_due_candidates
from portal.retention.erasure import erase_person
from portal.sms.stops import flag_wrong_person
from tests.support.api import COMPANY, INVITATIONS, ApiClient
from tests.support.databases import contents, scratch_database
from tests.support.installations import answer, complaint
from tests.support.integrations import app_of, company_key
from tests.support.offices import join_link, office
from tests.support.paperwork import (
    A_PDF,
    A_TAX_NUMBER,
    CONSENT,
    ERASURES,
    INN,
    ask,
    join,
    publish,
    publish_a_pdf,
    receipts_of,
    withdraw,
)
from tests.support.passkeys import ORIGIN, Authenticator, stored_passkey
from tests.support.staff import (
    MY_STAFF,
    STAFF,
    confirm,
    figures,
    merge,
    pause,
    release_phone,
    report_lost,
    resume,
    staff_record,
)
from tests.support.system_roles import AGENT_ROLE_ID, OWNER_ROLE_ID
from tests.support.team import HIRING, MEMBERS, edit_role, remove, roles_held, set_roles, statuses
from tests.support.world import World

pytestmark = pytest.mark.slow


@pytest.fixture
def backups(world, agency, run, server_url, tmp_path):
    """`take` makes a backup. `restore` loads it elsewhere, and gives that world and the output."""
    folder, file = tmp_path / "backups", tmp_path / "portal.zip"
    world.configure(backup_dir=folder)
    apps = []

    with scratch_database(server_url) as url:

        def restore(*options, file=file):
            result = run("restore", file, *options, database_url=url)
            assert result.returncode == 0, result.stderr
            apps.append(create_app(world.settings.model_copy(update={"database_url": url})))
            return World(apps[-1]), result

        def take():
            answer(run("backup", file, backup_dir=folder))

        yield SimpleNamespace(take=take, restore=restore, record=folder / "removals.jsonl", url=url)
        for app in apps:
            with app.app_context():
                db.engine.dispose()


def test_people_stay_erased_stopped_and_moved(world, agency, backups):
    member, invited = world.member(agency, name="Аглая"), world.phone()
    world.invite(agency, invited, inviteeName="Аглая")
    robbed, operator = world.user(), world.operator()
    stored_passkey(world, robbed)
    backups.take()
    stopped, new = world.phone(), world.phone()
    unwanted = world.invite(agency, stopped)  # which the backup does not have
    with world.transaction():
        erase_person(member.phone)
        erase_person(invited)
        flag_wrong_person(find_invitation_unchecked(unwanted).invitation)
        people.move_account(SHELL, robbed.id, {"phoneNumber": new})
        operators.remove_operator(SHELL, {"phoneNumber": operator.phone})
    world.work()

    restored, result = backups.restore()

    stored = str(contents(backups.url))
    assert [trace for trace in (member.phone, invited, "Аглая") if trace in stored] == []
    assert restored.rows("SELECT phone_number FROM notifications.opt_outs") == [(stopped,)]
    assert restored.user(new).id == robbed.id
    assert restored.count("passkeys") == restored.count("users WHERE is_operator") == 0
    record = backups.record.read_text()
    assert [p for p in (member.phone, invited, stopped, new) if p[-10:] in record] == []
    assert (result.stderr, json.loads(result.stdout)["removals"]["notApplied"]) == ("", [])


def test_access_stays_taken_away(world, agency, backups):
    api, other = world.owner_api(agency), world.company()
    role_id, centre = world.role(agency, HIRING), office(world, agency, "Центр")
    removed, holder, heir = (
        world.member(agency),
        world.member(agency, role_id),
        world.member(agency),
    )
    demoted, limited = (world.member(agency, agency.manager_role_id) for _ in range(2))
    passing = world.user()
    revoked, accepted = world.invite(agency), world.invite(agency, passing.phone)
    key, app, link = company_key(world, agency), app_of(world, agency), join_link(world, agency)
    backups.take()
    world.suspend(other)
    world.api(passing).accept(accepted)
    for done in (
        remove(api, removed),
        remove(api, passing),
        set_roles(api, demoted),
        edit_role(api, role_id),
        api.patch(f"{MEMBERS}/{limited.id}", managesOfficeIds=[centre]),
        api.revoke(revoked),
        api.call("DELETE", f"{COMPANY}/api-keys/{key.key.id}"),
        api.call("DELETE", f"{COMPANY}/apps/{app}"),
        api.call("DELETE", f"{COMPANY}/join-links/{link['joinLinkId']}"),
        set_roles(api, heir, OWNER_ROLE_ID),
        remove(world.api(heir, agency), agency.owner, keepSentInvitations="true"),
    ):
        assert done.status_code < 300, done.json
    world.work()

    restored, _ = backups.restore()

    owner = restored.api(heir, agency)
    team = {m["userId"]: m for m in owner.get(MEMBERS).json["items"]}
    assert team.keys() == {str(person.id) for person in (holder, heir, demoted, limited)}
    assert (roles_held(restored, agency, demoted), team[str(holder.id)]["permissions"]) == (
        set(),
        [],
    )
    assert team[str(limited.id)]["managesOfficeIds"] == [centre]
    assert statuses(restored, revoked, accepted) == ["Revoked", "Revoked"]
    assert ApiClient(restored.app, key.secret).get(INVITATIONS).status_code == 401
    assert [owner.get(f"{COMPANY}/{of}").json["items"] for of in ("apps", "join-links")] == [[], []]
    assert restored.owner_api(other).get(COMPANY).json["status"] == "Suspended"


def test_a_pause_stays_and_so_does_its_end(world, agency, backups):
    api = world.owner_api(agency)
    paused, resumed, both, lost = (world.member(agency, agency.manager_role_id) for _ in range(4))
    pause(api, resumed)
    backups.take()
    pause(api, paused)
    resume(api, resumed)
    pause(api, both)
    resume(api, both)
    report_lost(api, lost, world.phone())
    world.work()

    restored, _ = backups.restore()

    people = (paused, resumed, both, lost)
    answers = [restored.api(person, agency).get(MEMBERS).status_code for person in people]
    assert answers == [403, 200, 200, 403]
    assert roles_held(restored, agency, paused) == {agency.manager_role_id}
    page = restored.browser(agency.owner).open(f"{agency.url}/team/{lost.id}")
    assert "Доступ приостановлен: телефон утерян" in page.text


def test_merged_accounts_stay_one(world, agency, backups):
    keep, drop = world.user(), world.member(agency, agency.manager_role_id)
    backups.take()
    merge(world, keep, drop)
    world.work()

    restored, result = backups.restore()

    team = {member["userId"] for member in restored.owner_api(agency).get(MEMBERS).json["items"]}
    assert team == {str(agency.owner.id), str(keep.id)}
    assert roles_held(restored, agency, keep) == {agency.manager_role_id}
    assert restored.user(drop.phone).id not in (keep.id, drop.id)
    assert json.loads(result.stdout)["removals"]["notApplied"] == []


def test_a_released_phone_stays_released_and_a_passkey_still_brings_the_account_back(
    world, agency, backups
):
    world.configure(base_url=ORIGIN)
    anna, passkey = world.member(agency, agency.manager_role_id), Authenticator()
    passkey.add_in(world.browser(anna))
    backups.take()
    release_phone(world, anna)
    world.work()

    restored, _ = backups.restore()

    assert restored.user(anna.phone).id != anna.id
    assert restored.owner_api(agency).get(f"{MEMBERS}/{anna.id}").json["paused"] is True
    hers = restored.browser()
    passkey.use_on(hers.get("/sign-in"))
    hers.open(f"{agency.url}/team")


def test_a_staff_record_that_was_removed_or_declined_lets_nobody_in(world, agency, backups):
    api, people = world.owner_api(agency), [world.user() for _ in range(4)]
    records = [staff_record(world, agency, person.phone) for person in people]
    (_, decliner, passing, _), (removed, declined, used, _) = people, records
    backups.take()
    api.call("DELETE", f"{STAFF}/{removed}")
    world.api(decliner).post(f"{MY_STAFF}/{declined}/decline")
    confirm(world.api(passing), used)
    remove(api, passing)
    world.work()

    restored, _ = backups.restore()

    answers = [confirm(restored.api(p), r) for p, r in zip(people, records, strict=True)]
    assert [answer.status_code for answer in answers] == [409, 409, 409, 200]
    assert figures(restored, agency)[0] == 2


def test_documents_and_receipts_come_back_and_a_withdrawal_stays(world, agency, owner, backups):
    text, pdf, _ = publish(owner), publish_a_pdf(world, agency), ask(owner, INN)
    steady, leaving, returning = (world.user() for _ in range(3))
    for person in (leaving, returning, steady):
        join(world, agency, person, text, pdf, inn=A_TAX_NUMBER)

    def consents_of(api, person):
        return [r for r in receipts_of(api, person) if r["versionId"] == text["versionId"]]

    def take_back(person):
        path = f"/me/receipts/{consents_of(owner, person)[0]['receiptId']}/withdraw"
        assert world.api(person).post(path).status_code == 200

    take_back(returning)
    form = world.browser(returning).open(f"/account/documents/{agency.id}")
    form.submit("Сохранить", acceptedVersionIds=text["versionId"])
    backups.take()
    take_back(leaving)
    world.work()

    restored, _ = backups.restore()

    api, anyone = restored.owner_api(agency), restored.app.test_client()
    files = [anyone.get(f"/documents/{v['versionId']}/file").data for v in (text, pdf)]
    assert files == [CONSENT["text"].encode(), A_PDF]
    assert receipts_of(api, steady) == receipts_of(owner, steady)
    assert api.get(f"{MEMBERS}/{steady.id}").json["answers"] == {"inn": A_TAX_NUMBER}
    withdrawn = [
        [bool(r["withdrawnAt"]) for r in consents_of(api, p)] for p in (leaving, returning)
    ]
    assert withdrawn == [[True], [False, True]]


def test_a_withdrawal_keeps_its_time(world, agency, owner, backups, travel):
    anna = world.user()
    join(world, agency, anna, publish(owner))
    backups.take()
    withdraw(world, anna)
    world.work()
    travel(days=3)

    restored, _ = backups.restore()

    sql = "SELECT withdrawn_at FROM identity.receipts"
    assert abs(restored.rows(sql)[0][0] - world.rows(sql)[0][0]) < timedelta(minutes=1)


def test_people_stay_erased_in_one_company_and_in_no_other(world, agency, owner, backups):
    anna, other, candidate, lapsed = world.user(), world.company(), world.phone(), world.user()
    for company in (agency, other):
        ask(world.owner_api(company), INN)
        join(world, company, anna, publish(world.owner_api(company)), inn=A_TAX_NUMBER)
        world.invite(company, candidate)
        world.ended_invitation(company, lapsed, "Declined")
    world.owner_api(other).patch(COMPANY, candidateRetentionDays=10)
    backups.take()
    remove(owner, anna)
    for phone in (anna.phone, candidate):
        assert owner.post(ERASURES, {"phoneNumber": phone}).status_code == 200
    owner.patch(COMPANY, candidateRetentionDays=10)
    world.owner_api(other).patch(COMPANY, candidateRetentionDays=None)
    world.work()

    restored, result = backups.restore()
    with restored.app.app_context():
        erase_due_candidates()

    for company, is_kept in ((agency, False), (other, True)):
        archive = restored.browser(company.owner).http.get(f"{company.url}/settings/data.zip")
        with zipfile.ZipFile(io.BytesIO(archive.data)) as files:
            held = b"".join(map(files.read, files.namelist())).decode()
        traces = (anna.phone, A_TAX_NUMBER, candidate, lapsed.phone)
        assert [trace in held for trace in traces] == [is_kept] * 4
    assert restored.count("receipts WHERE user_id IS NULL") == 1
    assert [p for p in (anna.phone, candidate) if p[-10:] in backups.record.read_text()] == []
    assert json.loads(result.stdout)["removals"]["notApplied"] == []


def test_what_came_before_the_backup_is_not_done_again(world, agency, backups):
    backups.take()
    returned = world.member(agency)
    remove(world.owner_api(agency), returned)
    world.member(agency, person=returned)
    backups.take()

    restored, result = backups.restore()

    assert "member_changed" in backups.record.read_text()
    assert json.loads(result.stdout)["removals"]["applied"] == {}
    assert roles_held(restored, agency, returned)


@pytest.mark.parametrize("options", [(), ("--move",)])
def test_every_sign_in_ends_unless_it_is_a_move(world, agency, backups, options):
    world.browser(agency.owner)
    token = world.token(agency.owner)
    with world.transaction():
        link = issue_sign_in_link(agency.owner.id).rpartition("/")[2]
    backups.take()

    restored, _ = backups.restore(*options)

    with restored.transaction():
        has_link = owner_of_link(link) is not None
    works = ApiClient(restored.app, token).get("/me").status_code == 200
    assert [works, has_link, restored.count("sessions") == 1] == [bool(options)] * 3


def test_a_missing_record_is_said_and_can_be_applied_later_once(
    world, agency, backups, run, tmp_path
):
    member = world.member(agency)
    backups.take()
    remove(world.owner_api(agency), member)
    world.work()
    aside = backups.record.rename(tmp_path / "found later")

    restored, result = backups.restore()

    assert "there is no record" in result.stderr
    assert roles_held(restored, agency, member)
    first = answer(run("apply-removals", aside, database_url=backups.url))
    assert (first["applied"], roles_held(restored, agency, member)) == (
        {"member_changed": 1},
        set(),
    )
    restored.member(agency, person=member)
    assert answer(run("apply-removals", aside, database_url=backups.url))["applied"] == {}


def test_a_command_records_with_no_worker_and_a_torn_line_loses_no_other(
    world, agency, backups, run
):
    member = world.member(agency)
    backups.take()
    with backups.record.open("a") as record:
        record.write('{"id": "cut sh')
    answer(run("user", "erase", member.phone, backup_dir=backups.record.parent))

    _, result = backups.restore()

    assert member.phone not in str(contents(backups.url))
    assert "not applied: 1 damaged lines" in result.stderr


def test_someone_whom_the_backup_knows_only_by_a_number_stays_erased(world, agency, backups):
    old, named = world.phone(), world.phone()
    invitation_id = world.invite(agency, old, inviteeName="Аглая")
    world.owner_api(agency).patch(COMPANY, welcomeText=f"Звоните {named}")
    backups.take()
    person, new = world.user(old), world.phone()
    world.api(person).accept(invitation_id)
    world.change_phone(person, new)
    with world.transaction():
        erase_person(new)
        erase_person(named)
    world.work()

    backups.restore()

    stored = str(contents(backups.url))
    assert str(invitation_id) in stored
    assert [trace for trace in (old, named, "Аглая") if trace in stored] == []


@pytest.mark.parametrize("options", [(), ("--undo-removals",)])
def test_a_swapped_role_stays_swapped_unless_it_is_undone(world, agency, backups, options):
    member = world.member(agency, agency.manager_role_id)
    backups.take()
    set_roles(world.owner_api(agency), member, AGENT_ROLE_ID)
    world.work()

    restored, _ = backups.restore(*options)

    expected = agency.manager_role_id if options else AGENT_ROLE_ID
    assert roles_held(restored, agency, member) == {expected}


def test_a_named_file_that_is_no_record_stops_the_restore(backups, run, tmp_path):
    backups.take()
    (junk := tmp_path / "junk.jsonl").write_text("{}")

    result = run("restore", tmp_path / "portal.zip", "--removals", junk, database_url=backups.url)

    assert "junk.jsonl is not this installation's" in complaint(result)
    assert contents(backups.url) == {}
