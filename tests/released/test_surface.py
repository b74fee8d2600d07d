"""A program written against the release keeps working, and its migrations stay as they were."""

import pytest

from tests.released import breaks
from tests.released.openapi import openapi_breaks
from tests.released.python_names import python_breaks
from tests.released.surface import describe_surface, released_surface

RELEASED = released_surface()
COMPARISONS = {
    "python": python_breaks,
    "openapi": openapi_breaks,
    "commands": breaks.command_breaks,
    "settings": breaks.setting_breaks,
    "routes": breaks.route_breaks,
    "demo_routes": breaks.route_breaks,
    "events": breaks.event_breaks,
    "migrations": breaks.migration_breaks,
}


@pytest.fixture(scope="module")
def today():
    return describe_surface()


@pytest.mark.parametrize("part", RELEASED)
def test_nothing_released_is_broken(today, part):
    assert RELEASED[part]
    found = list(COMPARISONS[part](RELEASED[part], today[part]))
    assert not found, "\n".join(found)
