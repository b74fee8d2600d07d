"""The application factory."""

from collections.abc import Callable, Iterable
from contextlib import closing
from typing import Any
from uuid import UUID
from wsgiref.types import WSGIEnvironment

import structlog
from flask import Flask, Request, Response, has_request_context, request
from flask.json.provider import DefaultJSONProvider
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException
from werkzeug.middleware.proxy_fix import ProxyFix
from werkzeug.routing import BaseConverter
from werkzeug.wsgi import ClosingIterator

from portal.api.blueprint import api, is_api_request
from portal.api.problems import http_problem, refusal_problem
from portal.bare_app import install_basics
from portal.core import resources
from portal.core.database import DATABASE_IS_AWAY, first_line
from portal.core.errors import Refusal, Unavailable
from portal.core.i18n import DEFAULT_LANGUAGE, LANGUAGES, catalogue, gettext
from portal.core.shares import install_shares
from portal.observing import observe_requests
from portal.settings import Settings
from portal.web.body_limits import MAX_BODY_BYTES as MAX_BODY_BYTES
from portal.web.body_limits import MAX_UPLOAD_BYTES as MAX_UPLOAD_BYTES
from portal.web.failures import http_error_page, refusal_page
from portal.web.rendering import Environment
from portal.web.site import install_pages
from portal.web.visitor import chosen_language

log = structlog.get_logger()


def create_app(settings: Settings, *, demo: bool = False) -> Flask:
    """`settings` name a database and a key: see `open_installation`."""
    app = _Portal("portal", template_folder=resources.TEMPLATES, static_folder=resources.STATIC)
    install_basics(app, settings, _language)
    app.config["MAX_CONTENT_LENGTH"] = MAX_BODY_BYTES
    app.json = _ReadableJson(app)
    app.session_interface = _CookiesOfPages()
    app.url_map.converters["id"] = _IdConverter
    app.jinja_env.install_gettext_callables(  # type: ignore[attr-defined]
        gettext,
        lambda *forms: catalogue().ngettext(*forms),
        newstyle=True,
        pgettext=lambda context, message: catalogue().pgettext(context, message),
    )
    install_shares(app)
    if hops := settings.trusted_proxies:
        app.wsgi_app = ProxyFix(app.wsgi_app, x_for=hops, x_proto=hops, x_host=hops)  # type: ignore[method-assign]

    observe_requests(app)
    app.before_request(_allow_uploads)
    for error in DATABASE_IS_AWAY:
        app.register_error_handler(error, _database_away)
    app.register_error_handler(Refusal, _refused)
    app.register_error_handler(HTTPException, _failed)
    app.register_blueprint(api)
    install_pages(app, demo=demo)
    return app


class _Response(Response):
    def get_app_iter(self, environ: WSGIEnvironment) -> Iterable[bytes]:
        """granian sends a list at once, and anything else piece by piece."""
        body = super().get_app_iter(environ)
        if not (self.is_sequence and isinstance(body, ClosingIterator)):
            return body
        with closing(body):
            return list(body)


class _Portal(Flask):
    jinja_environment = Environment
    response_class = _Response

    def log_exception(self, exc_info: object) -> None:
        """Flask's own line would quote the URL."""
        log.error("request.failed", route=request.url_rule, exc_info=exc_info)

    def ensure_sync(self, func: Callable[..., Any]) -> Callable[..., Any]:
        """Nothing here is async, and Flask would inspect every hook on every request."""
        return func


class _CookiesOfPages(SecureCookieSessionInterface):
    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        return None if is_api_request() else super().open_session(app, request)


class _ReadableJson(DefaultJSONProvider):
    ensure_ascii = False
    sort_keys = False


class _IdConverter(BaseConverter):
    """A malformed id is just one that does not exist, so each route answers in its own words."""

    def to_python(self, value: str) -> UUID:
        try:
            return UUID(value)
        except ValueError:
            return UUID(int=0)


def _language() -> str:
    if not has_request_context():
        return "en"  # commands and logs
    chosen = None if is_api_request() else chosen_language()
    return chosen or _preferred_language()


def _preferred_language() -> str:
    """Werkzeug's `best_match` would answer "ru-RU,en;q=0.8" in English, for the exact tag."""
    for tag, quality in request.accept_languages:  # best first
        if quality and (language := tag.lower().partition("-")[0]) in LANGUAGES:
            return language
    return DEFAULT_LANGUAGE


def _allow_uploads() -> None:
    if request.mimetype == "multipart/form-data":
        request.max_content_length = request.max_form_memory_size = MAX_UPLOAD_BYTES


def _database_away(error: Exception) -> ResponseReturnValue:
    log.warning("database.unavailable", error=first_line(error))
    return _refused(Unavailable())


def _refused(refusal: Refusal) -> ResponseReturnValue:
    return refusal_problem(refusal) if is_api_request() else refusal_page(refusal)


def _failed(error: HTTPException) -> ResponseReturnValue:
    return http_problem(error) if is_api_request() else http_error_page(error)
