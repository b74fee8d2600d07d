from datetime import timedelta

import pytest

from portal.core import clock
from tests.support.apps import Client, with_back_channel


@pytest.fixture
def crm(world, agency):
    return Client(world, agency)


@pytest.fixture
def anna(world, agency):
    return world.member(agency, name="Анна Иванова")


@pytest.fixture
def browser(world, crm, anna):
    """Anna's. She signed in ten minutes ago, so she may be sent another code."""
    with clock.set_back(timedelta(minutes=10)):
        return world.browser(anna)


@pytest.fixture
def listening(world, agency):
    """An app with a back channel."""
    with with_back_channel(world, agency) as client:
        yield client
