import pytest

from tests.support.apps import Client


@pytest.fixture
def crm(world, agency):
    return Client(world, agency)


@pytest.fixture
def anna(world, agency):
    return world.member(agency, name="Анна Иванова")
