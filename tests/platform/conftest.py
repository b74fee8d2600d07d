import pytest

from portal.signin import platform_client
from tests.support.platform import Platform
from tests.support.platform_provider import platform_provider


@pytest.fixture
def platform(world):
    return Platform(world)


@pytest.fixture
def provider(world, monkeypatch):
    monkeypatch.setattr(platform_client, "_TIMEOUT_SECONDS", 60)
    with platform_provider(world) as running:
        yield running
