import pytest

from tests.support.bitrix24 import running_bitrix24
from tests.support.crm import ConnectedCrm


@pytest.fixture
def b24(world):
    world.configure(webhooks_allow_private=True)
    with running_bitrix24() as account:
        yield account


@pytest.fixture
def crm(world, agency, b24, travel):
    """Not yet connected."""
    return ConnectedCrm(world, agency, b24, travel)


@pytest.fixture
def started(crm):
    crm.start()
    return crm
