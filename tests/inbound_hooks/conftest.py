import pytest

from tests.support.inbound_hooks import InboundHook


@pytest.fixture
def hook(world, agency):
    return InboundHook(world, agency)
