import pytest

from tests.support.fake_provider import fake_provider


@pytest.fixture
def server():
    with fake_provider() as fake:
        yield fake
