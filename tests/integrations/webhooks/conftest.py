import pytest

from tests.support.integrations import receiving


@pytest.fixture
def receiver(world, agency):
    with receiving(world, agency) as receiver:
        yield receiver
