"""An app with the settings, the database and the languages. The worker needs no more."""

from collections.abc import Callable

from flask import Flask
from flask_babel import Babel

from portal.core import resources
from portal.core.db.connections import ENGINE_OPTIONS
from portal.core.db.idle_connections import IdleConnections
from portal.core.db.session import db
from portal.core.db.watchdog import Watchdog
from portal.core.i18n import DEFAULT_LANGUAGE
from portal.settings import Settings, SettingsError


def create_worker_app(settings: Settings) -> Flask:
    app = Flask("portal", static_folder=None)
    install_basics(app, settings)
    return app


def install_basics(
    app: Flask, settings: Settings, language: Callable[[], str] | None = None
) -> None:
    app.config.update(
        SETTINGS=settings,
        SECRET_KEY=settings.secret_key,
        SQLALCHEMY_DATABASE_URI=settings.database_url.replace("://", "+psycopg://", 1),
        SQLALCHEMY_ENGINE_OPTIONS=ENGINE_OPTIONS | {"pool_size": settings.database_pool},
    )
    db.init_app(app)
    with app.app_context():
        IdleConnections(db.engine)
        Watchdog(db.engine)
    compiled = resources.TRANSLATIONS / DEFAULT_LANGUAGE / "LC_MESSAGES" / "messages.mo"
    if not compiled.exists():  # pages and SMS would silently turn English
        raise SettingsError("the Russian catalogue is not compiled: install the portal again")
    Babel(app, configure_jinja=False, default_locale="en", locale_selector=language)
