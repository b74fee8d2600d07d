"""Releasing a number and merging accounts give nobody more than was chosen."""

import pytest

from portal.companies.errors import LastOwner
from portal.recovery.merging import merge_accounts
from portal.team.pausing import resume_by_passkey
from tests.support.api import ApiClient
from tests.support.offices import manager_of, office
from tests.support.staff import pause, report_lost, trade_code
from tests.support.team import MEMBERS


def member(world, company, person):
    return world.owner_api(company).get(f"{MEMBERS}/{person.id}").json


def merge(world, keep, drop):
    with world.transaction():
        merge_accounts(keep.id, drop.id)


def test_whoever_found_the_phone_cannot_end_the_pause_by_releasing_it(world, agency):
    anna = world.member(agency)
    report_lost(world.owner_api(agency), anna, world.phone())
    finder = ApiClient(world.app, trade_code(world, anna.phone).json["accessToken"])
    assert finder.post("/me/release-phone").status_code == 200
    with world.transaction():
        resume_by_passkey(anna.id)
    assert member(world, agency, anna)["paused"] is True


@pytest.mark.parametrize("keeps_the_manager", [True, False])
def test_reading_every_office_does_not_lift_a_managers_limit(world, agency, keeps_the_manager):
    north = office(world, agency, "Север")
    reader = world.member(agency, world.role(agency, "identity.users.read"))
    keep, drop = (manager_of(world, agency, north), reader)[:: 1 if keeps_the_manager else -1]
    merge(world, keep, drop)
    assert member(world, agency, keep)["managesOfficeIds"] == [north]


def test_two_managers_offices_are_joined(world, agency):
    offices = [office(world, agency, name) for name in ("Север", "Юг")]
    keep, drop = (manager_of(world, agency, each) for each in offices)
    merge(world, keep, drop)
    assert member(world, agency, keep)["managesOfficeIds"] == sorted(offices)


@pytest.mark.parametrize("paused", [0, 1])
def test_a_managers_pause_of_either_account_stays(world, agency, paused):
    both = world.member(agency), world.member(agency)
    pause(world.owner_api(agency), both[paused])
    merge(world, *both)
    assert member(world, agency, both[0])["paused"] is True


def test_a_merge_does_not_pause_the_only_owner(world, agency):
    pause(world.owner_api(agency), drop := world.member(agency))
    with world.unchanged(), pytest.raises(LastOwner):
        merge(world, agency.owner, drop)
