import pytest


@pytest.fixture
def olga(world, agency):
    """The browser of the agency's owner."""
    return world.browser(agency.owner)
