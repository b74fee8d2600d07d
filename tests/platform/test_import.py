"""`portal import`: a platform's whole dump, at once and again."""

import json
import random
import re
from uuid import UUID

import pytest

from portal.integrations.catalogue import ALL_EVENTS, PUBLIC_EVENTS
from portal.platform import dump
from portal.platform.importing import import_dump
from tests.support.api import COMPANY
from tests.support.databases import contents, scratch_database
from tests.support.installations import answer, complaint
from tests.support.platform import (
    company_line,
    member_line,
    new_id,
    role_line,
    user_line,
    write_dump,
)
from tests.support.races import overlapping
from tests.support.system_roles import AGENT_ROLE_ID, OWNER_ROLE_ID
from tests.support.team import HIRING, remove, set_roles
from tests.support.world import Agency, Person

pytestmark = pytest.mark.slow

ANNA, BORIS, VERA = "+79123456789", "+79265550199", "+79031110001"


@pytest.fixture
def load(run, tmp_path, monkeypatch):
    monkeypatch.setattr(dump, "CHUNK_SIZE", 2)  # so that small files cross chunks
    assert run("migrate").returncode == 0

    def load(lines, *options):
        return run("import", write_dump(tmp_path / "dump.jsonl", lines), *options)

    return load


def counts(result):
    assert result.returncode == 0, result.stderr
    told = json.loads(result.stdout)
    assert list(told) == ["created", "updated", "unchanged"]
    return tuple(told.values())


def faults(result):
    assert result.returncode == 1
    return {
        int(number): fault
        for number, fault in re.findall(r"^line (\d+): (.*)", result.stderr, re.M)
    }


class Small:
    """Ольга owns a company in which Анна mentors and Борис is an agent."""

    def __init__(self, world):
        self.olga, self.anna, self.boris = (
            user_line(world.phone()),
            user_line(ANNA, name="Анна"),
            user_line(BORIS),
        )
        self.company = company_line(self.olga, city="Тула")
        self.role = role_line(self.company, "Менеджер", [HIRING, "listings.publish"])
        self.annas = member_line(
            self.company,
            self.anna,
            self.role["id"],
            membershipId=new_id(),
            joinedAt="2020-03-01T09:00:00Z",
            externalId="7",
        )
        self.boriss = member_line(self.company, self.boris)
        self.lines = list(vars(self).values())
        self.agency = Agency(
            UUID(self.company["id"]),
            Person(UUID(self.olga["id"]), self.olga["phoneNumber"]),
            self.role["id"],
        )


@pytest.fixture
def small(world):
    return Small(world)


def published(world):
    return [event for event in world.events() if event.type in PUBLIC_EVENTS]


@pytest.mark.parametrize("seed", range(3))
def test_lines_come_in_any_order_keep_their_ids_and_tell_nobody(world, load, small, platform, seed):
    random.Random(seed).shuffle(small.lines)

    assert counts(load(small.lines)) == (7, 0, 0)

    members = platform.members(small.company["id"])
    assert members[small.olga["id"]]["roleIds"] == [str(OWNER_ROLE_ID)]
    assert (
        members[small.anna["id"]].items()
        >= {
            "name": "Анна",
            "joinedAt": "2020-03-01T09:00:00Z",
            "externalId": "7",
            "permissions": [HIRING, "listings.publish"],
        }.items()
    )
    assert world.rows(
        "SELECT 1 FROM identity.agent_memberships WHERE id = :id", id=small.annas["membershipId"]
    )
    assert (published(world), world.count("company_invitations"), world.sms(ANNA)) == ([], 0, [])


def test_the_same_dump_again_changes_nothing_and_locks_no_company(world, load, small):
    load(small.lines)
    before = contents(world.settings.database_url)

    assert counts(load(small.lines)) == (0, 0, 7)

    after = contents(world.settings.database_url)
    assert [table for table in before if before[table] != after[table]] == ["identity.operator_log"]


def test_a_later_dump_swaps_phones_and_owners(world, load, small, platform):
    load(small.lines)
    annas_token = world.api(Person(UUID(small.anna["id"]), ANNA))
    small.anna["phoneNumber"], small.boris["phoneNumber"] = BORIS, ANNA
    small.boriss["roleIds"] = [str(OWNER_ROLE_ID)]
    vera = user_line(small.olga["phoneNumber"])
    small.olga["phoneNumber"] = None
    lines = [vera, member_line(small.company, small.olga), *small.lines]

    with world.unchanged():
        rehearsed = load(lines, "--dry-run")
    assert "would update the records of lines: 2, 3, 4, 5, 9" in rehearsed.stderr
    assert counts(load(lines)) == counts(rehearsed) == (1, 5, 3)

    members = platform.members(small.company["id"])
    assert [members[each["id"]]["phoneNumber"] for each in (small.anna, small.boris)] == [
        BORIS,
        ANNA,
    ]
    assert members[small.olga["id"]]["roleIds"] == [str(AGENT_ROLE_ID)]
    assert platform.get(f"/platform/users/{small.olga['id']}").json["phoneNumber"] is None
    assert (annas_token.get("/me").status_code, published(world)) == (401, [])


def test_people_with_consecutive_ids_swap_phones(load):
    def dump_with(*phones):
        return [user_line(phone, id=str(UUID(int=n))) for n, phone in enumerate(phones, 1)]

    load(dump_with(ANNA, BORIS))
    again = load(dump_with(BORIS, ANNA))

    assert counts(again) == (0, 2, 0)
    assert "read: 2\n" in again.stderr


@pytest.mark.parametrize("options", [(), ("--dry-run",)])
def test_every_bad_line_is_named_once_and_nothing_is_kept(world, load, small, options):
    world.user(VERA)
    bad_phone, ownerless = user_line("8 912 34"), company_line()
    bad = {
        "phoneNumber": bad_phone,
        "line 2 has the same phone": user_line("8 (912) 345-67-89"),
        "Line 3 has the same id": small.boris | {"phoneNumber": world.phone()},
        "Another account already has this number": user_line(VERA),
        "User not found": member_line(small.company, {"id": new_id()}),
        "Role not found": member_line(small.company, small.olga, new_id()),
        "companyId: Company not found": member_line({"id": new_id()}, small.anna),
        "ownerUserId": company_line({"id": new_id()}),
        "would have no owner": ownerless,
        "kind": {"kind": "office"},
        "surname": user_line(world.phone(), surname="Иванова"),
        "not a JSON object": '{"kind": "user", ',
        "This is a JSON array": '[{"kind": "user"}]',
        "longer than 1 MB": "x" * 3_000_000,
    }
    only_follow = [member_line(small.company, bad_phone), company_line(bad_phone), ""]

    with world.unchanged():
        found = faults(load([*small.lines, *bad.values(), *only_follow], *options))

    assert list(found) == list(range(8, 8 + len(bad)))
    assert [
        words for words, fault in zip(bad, found.values(), strict=True) if words not in fault
    ] == []


def test_rule_6_a_dump_cannot_take_the_last_owner(world, load, small):
    load(small.lines)
    with world.unchanged():
        assert list(faults(load([member_line(small.company, small.olga)]))) == [1]


def test_landlines_missing_phones_a_closed_company_and_a_windows_file_block_nothing(
    load, run, small, tmp_path
):
    closed = company_line(status="Closed")
    lines = [
        *small.lines,
        user_line("+7 495 123-45-67"),
        user_line("8 495 123 45 67"),
        {"kind": "user", "id": new_id()},
        closed,
        member_line(closed, small.anna),
    ]
    file = write_dump(tmp_path / "windows.jsonl", lines)
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))

    result = run("import", file)

    assert counts(result) == (11, 0, 1)
    assert "users with no mobile, who get no code and no invitation: 3" in result.stderr


def test_a_byte_order_mark_before_a_blank_line_is_no_bad_line(load):
    assert counts(load(["\ufeff\r", user_line(ANNA)])) == (1, 0, 0)


def test_the_nil_id_is_refused_as_it_is_by_a_put(load):
    assert faults(load([user_line(ANNA, id=str(UUID(int=0)))])) == {1: "id: Must be a UUID"}


@pytest.mark.parametrize("step", [1, -1])
def test_roles_pass_their_names_on_in_any_order(world, load, small, step):
    first, second, third = (role_line(small.company, name) for name in "АБВ")
    load([*small.lines, first, second, third])
    later = [
        role_line(small.company, "В"),
        first | {"name": "Б"},
        second | {"name": "А"},
        third | {"status": "Archived"},
    ]

    assert counts(load(later[::step])) == (1, 3, 0)
    assert counts(load(later)) == (0, 0, 4)
    assert "vacated" not in str(world.events())


def test_a_dump_may_still_list_an_archived_role_and_may_bring_it_back(load, small, platform):
    load(small.lines)
    held = lambda: platform.members(small.company["id"])[small.anna["id"]]["roleIds"]  # noqa: E731
    archived = [small.role | {"status": "Archived"}, small.annas]

    assert counts(load(archived)) == (0, 1, 1)
    assert counts(load(archived)) == (0, 0, 2)
    assert held() == []
    assert counts(load([small.role | {"status": "Active"}, small.annas])) == (0, 2, 0)
    assert held() == [small.role["id"]]


def test_an_erasure_does_not_miss_a_membership_that_an_import_is_making(
    world, load, small, platform, tmp_path
):
    vera = user_line(VERA)
    load([*small.lines, vera])
    later = write_dump(tmp_path / "later.jsonl", [member_line(small.company, vera)])
    erase = lambda: platform.call("DELETE", f"/platform/users/{vera['id']}")  # noqa: E731

    with later.open("rb") as file:
        _, erased = overlapping(world, lambda: import_dump(file, lambda *_: None), erase)

    assert erased.json["code"] == "CONCURRENCY_CONFLICT"
    assert erase().status_code == 204
    assert vera["id"] not in platform.members(small.company["id"])


def test_the_file_and_the_feed_rebuild_users_companies_and_members(world, load, small, platform):
    load(small.lines)
    agency, anna = small.agency, Person(UUID(small.anna["id"]), ANNA)
    owner, other = world.owner_api(agency), world.company()
    newcomer = world.member(agency, name="Вера")
    world.member(other, person=anna)
    set_roles(owner, newcomer, small.role["id"])
    remove(owner, Person(UUID(small.boris["id"]), BORIS))
    owner.patch(COMPANY, name="Новый дом")
    world.suspend(other)
    world.browser(anna).get("/account").submit("Сохранить", name="Аня")
    platform.put(f"users/{anna.id}", phoneNumber=VERA)
    platform.call("DELETE", f"/platform/users/{world.member(agency).id}")

    of_kind = lambda kind: [line for line in small.lines if line["kind"] == kind]  # noqa: E731
    users = {u["id"]: (u["phoneNumber"], u.get("name"), "Investor") for u in of_kind("user")}
    companies = {c["id"]: (c["name"], "Active") for c in of_kind("company")}
    members = {(m["companyId"], m["userId"]): m["roleIds"] for m in of_kind("member")}
    members[small.company["id"], small.olga["id"]] = [str(OWNER_ROLE_ID)]
    for item in platform.feed(*ALL_EVENTS):
        kind, data = item["type"].split(".")[2], item["data"]
        if kind == "user-changed":
            users[data["id"]] = (data["phoneNumber"], data["name"], data["type"])
        elif kind == "company-changed":
            companies[data["id"]] = (data["name"], data["status"])
        elif kind == "member-changed":
            members[data["companyId"], data["userId"]] = (
                data["status"] == "Active" and data["roleIds"]
            )

    stored_users = platform.get("/platform/users").json["items"]
    stored_companies = platform.get("/platform/companies").json["items"]
    assert {id_: user for id_, user in users.items() if user[0]} == {
        u["userId"]: (u["phoneNumber"], u["name"], u["type"]) for u in stored_users
    }
    assert companies == {c["companyId"]: (c["name"], c["status"]) for c in stored_companies}
    assert {key: roles for key, roles in members.items() if roles} == {
        (id_, user_id): member["roleIds"]
        for id_ in companies
        for user_id, member in platform.members(id_).items()
    }


def test_the_system_roles_take_the_platforms_ids_only_while_unused(
    world, run, server_url, tmp_path
):
    ids = {"agent_role_id": new_id(), "owner_role_id": new_id()}
    owner, agent = user_line(ANNA), user_line(BORIS)
    company = company_line(owner)
    file = write_dump(
        tmp_path / "dump.jsonl",
        [owner, agent, company, member_line(company, agent, ids["agent_role_id"])],
    )

    with scratch_database(server_url) as url:
        assert run("migrate", database_url=url, **ids).returncode == 0
        forgotten = run("company", "list", database_url=url)
        assert counts(run("import", file, database_url=url, **ids)) == (4, 0, 0)
        changed = run("migrate", database_url=url, **ids | {"owner_role_id": new_id()})
        found = answer(run("user", "find", ANNA, database_url=url, **ids))

    assert "_ROLE_ID must be" in complaint(forgotten)
    assert f"PORTAL_OWNER_ROLE_ID must be {ids['owner_role_id']}" in complaint(changed)
    assert found["memberships"][0]["roleIds"] == [ids["owner_role_id"]]
