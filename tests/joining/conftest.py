import pytest

from tests.support.offices import join_link


@pytest.fixture
def api(world, agency):
    return world.owner_api(agency)


@pytest.fixture
def link(world, agency):
    return join_link(world, agency)
