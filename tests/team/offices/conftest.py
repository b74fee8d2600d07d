import pytest

from tests.support.offices import manager_of, office


@pytest.fixture
def centre(world, agency):
    return office(world, agency, "Центр")


@pytest.fixture
def north(world, agency):
    return office(world, agency, "Север")


@pytest.fixture
def manager(world, agency, centre, north):
    """Limited to the centre."""
    return manager_of(world, agency, centre, name="Дмитрий")


@pytest.fixture
def limited(world, agency, manager):
    return world.api(manager, agency)
