"""What a WSGI server loads."""

import atexit
from contextlib import ExitStack, suppress
from wsgiref.types import WSGIApplication

from flask import Flask

from portal.app import create_app
from portal.companies.roles.system_ids import take_system_role_ids
from portal.core.db import schema
from portal.core.db.session import DATABASE_IS_AWAY, db
from portal.core.installation import open_installation
from portal.core.telemetry.logs import configure_logs
from portal.core.telemetry.tracing import configure_tracing
from portal.server.garbage_collection import tune_garbage_collection
from portal.server.key_watch import KeyWatch
from portal.server.slow_clients import WholeBodies
from portal.server.turnstile import Turnstile
from portal.settings import load_settings


def web_app(*, demo: bool = False) -> Flask:
    settings = load_settings()
    configure_logs(settings.log_level)
    configure_tracing()
    settings.require_base_url("wsgi.py")
    settings.require_trusted_proxies()
    until_exit = ExitStack()
    atexit.register(until_exit.close)
    app = create_app(until_exit.enter_context(open_installation(settings)), demo=demo)
    with app.app_context():
        KeyWatch().check()
        with suppress(*DATABASE_IS_AWAY):
            if schema.is_migrated():
                take_system_role_ids()
        db.engine.dispose()  # the server may fork after this
    app.before_request(KeyWatch().before_request)
    return app


def served_app() -> WSGIApplication:
    return _served(web_app())


def demo_app() -> WSGIApplication:
    """The app with the on-screen inbox, which no setting turns on."""
    return _served(web_app(demo=True))


def _served(app: Flask) -> WSGIApplication:
    tune_garbage_collection()
    return WholeBodies(Turnstile(app))
