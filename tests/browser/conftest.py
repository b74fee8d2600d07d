import shutil
import ssl
from contextlib import ExitStack

import pytest
import trustme
from playwright.sync_api import expect, sync_playwright

from portal.app import create_app
from portal.core.db.session import db
from tests.support.live import live_server
from tests.support.world import World

expect.set_options(timeout=20_000)


@pytest.fixture(scope="package")
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()


@pytest.fixture
def serve(world):
    """Serves the test's database on loopback, and gives a world whose links point there."""

    def start(*, https=False, demo=False):
        # The app needs its address, and there is none until the server listens.
        server = live_server(lambda *request: app(*request), tls=_tls() if https else None)
        url = servers.enter_context(server)
        app = create_app(world.settings.model_copy(update={"base_url": url}), demo=demo)
        with app.app_context():
            engines.callback(db.engine.dispose)
        return World(app)

    with ExitStack() as engines, ExitStack() as servers:
        yield start


@pytest.fixture
def open_tab(chromium):
    """Each tab is another person's browser. A script error or a CSP violation fails the test."""
    contexts, complaints = [], []

    def on_console(message):
        if message.type == "error" and "the server responded with" not in message.text:
            complaints.append(message.text)

    def open_tab(site, *, width=1280, **options):
        context = chromium.new_context(
            base_url=site.settings.base_url,
            viewport={"width": width, "height": 800},
            ignore_https_errors=True,
            **{"locale": "ru-RU"} | options,
        )
        contexts.append(context)
        tab = context.new_page()
        tab.on("console", on_console)
        tab.on("pageerror", lambda error: complaints.append(error.message))
        return tab

    yield open_tab
    for context in contexts:
        context.close()
    assert complaints == []


def _tls():
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    return context
