"""What a WSGI server loads."""

import atexit
from contextlib import ExitStack
from wsgiref.types import WSGIApplication

from flask import Flask

from portal.app import create_app
from portal.cli.garbage import tune_garbage_collection
from portal.cli.slow_clients import WholeBodies
from portal.cli.turnstile import Turnstile
from portal.core.installation import open_installation
from portal.core.logs import configure_logs
from portal.core.tracing import configure_tracing
from portal.settings import load_settings


def web_app(*, demo: bool = False) -> Flask:
    settings = load_settings()
    configure_logs(settings.log_level)
    configure_tracing()
    settings.require_base_url("wsgi.py")
    until_exit = ExitStack()
    atexit.register(until_exit.close)
    return create_app(until_exit.enter_context(open_installation(settings)), demo=demo)


def served_app() -> WSGIApplication:
    return _served(web_app())


def demo_app() -> WSGIApplication:
    """The only way to the on-screen inbox: no setting turns it on."""
    return _served(web_app(demo=True))


def _served(app: Flask) -> WSGIApplication:
    tune_garbage_collection()
    return WholeBodies(Turnstile(app))
