"""A program written against the release keeps working, and its migrations stay as they were."""

import pytest

from tests.upgrades import breaks
from tests.upgrades.openapi import openapi_breaks
from tests.upgrades.surface import describe_surface, released_surface

RELEASED = released_surface()
COMPARISONS = {
    "openapi": openapi_breaks,
    "commands": breaks.command_breaks,
    "settings": breaks.setting_breaks,
    "routes": breaks.route_breaks,
    "demo_routes": breaks.route_breaks,
    "events": breaks.event_breaks,
    "migrations": breaks.migration_breaks,
}
ON_PURPOSE = {
    "portal user set-phone/--end-integrations: the default is no longer False",  # in the changelog
    "portal serve/--host: the default is no longer '127.0.0.1'",  # it still is, without --https
}
# It takes the same values as `format: uuid` did.
SAME_KEYS = "Idempotency-Key: pattern is now ^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"


@pytest.fixture(scope="module")
def today():
    return describe_surface()


@pytest.mark.parametrize("part", RELEASED)
def test_nothing_released_is_broken(today, part):
    assert RELEASED[part]
    found = sorted({*COMPARISONS[part](RELEASED[part], today[part])} - ON_PURPOSE)
    assert [each for each in found if not each.endswith(SAME_KEYS)] == []
