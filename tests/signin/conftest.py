import pytest

from tests.signin.stand_ins import BY_CALL, HELP, Gateway, Switchboard, again
from tests.support.fake_provider import fake_provider
from tests.support.passkeys import ORIGIN


@pytest.fixture
def anna(world):
    return world.user(name="Анна")


@pytest.fixture
def telegram(world):
    with fake_provider() as server:
        world.configure(telegram_gateway_url=server.url, telegram_gateway_token=Gateway.TOKEN)
        yield Gateway(server)


@pytest.fixture
def switchboard(world):
    with fake_provider() as server:
        world.configure(call_in_url=server.url, call_in_api_key=Switchboard.KEY)
        yield Switchboard(server)


@pytest.fixture
def ask_for_call(world, switchboard, travel):
    """From a code page to the page with the number to call."""

    def ask(page):
        travel(seconds=61)
        page = page.click(HELP).submit(BY_CALL)
        world.work()
        return again(page)

    return ask


@pytest.fixture
def call(world, switchboard, travel):
    """Gives the waiting page as it is after a call from this phone."""

    def call(page, phone):
        switchboard.call_from(phone)
        travel(seconds=3)
        world.work()
        return again(page)

    return call


@pytest.fixture
def on_localhost(world):
    world.configure(base_url=ORIGIN)


@pytest.fixture
def olga(world, agency):
    """The owner's browser, signed in by a code, as these tests are about what that leaves."""
    return world.sign_in(agency.owner)
