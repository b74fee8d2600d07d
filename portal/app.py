"""The application factory."""

import time
from contextlib import suppress
from uuid import UUID

import structlog
from flask import Flask, Request, has_request_context, request
from flask.json.provider import DefaultJSONProvider
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface
from flask.typing import ResponseReturnValue
from itsdangerous import BadSignature
from werkzeug.exceptions import HTTPException
from werkzeug.middleware.proxy_fix import ProxyFix
from werkzeug.routing import BaseConverter

from portal.api.blueprint import api, is_api_request
from portal.api.problems import http_problem, refusal_problem
from portal.core import resources
from portal.core.db.session import DATABASE_IS_AWAY, first_line
from portal.core.errors import Refusal, Unavailable
from portal.core.i18n import DEFAULT_LANGUAGE, LANGUAGES
from portal.core.request_limit import install_request_limit
from portal.request_telemetry import observe_requests
from portal.settings import Settings
from portal.web.shared.body_limits import MAX_BODY_BYTES, MAX_UPLOAD_BYTES
from portal.web.shared.error_pages import http_error_page, refusal_page
from portal.web.shared.visitor import chosen_language
from portal.web.site import install_pages
from portal.worker_app import install_basics

log = structlog.get_logger()


def create_app(settings: Settings, *, demo: bool = False) -> Flask:
    """Builds the pages and the API. `settings` must have been through `open_installation`."""
    app = _Portal("portal", template_folder=resources.TEMPLATES, static_folder=resources.STATIC)
    install_basics(app, settings, _language)
    app.config["MAX_CONTENT_LENGTH"] = MAX_BODY_BYTES
    app.json = _ReadableJson(app)
    app.session_interface = _CookiesOfPages()
    app.url_map.converters["id"] = _IdConverter
    install_request_limit(app)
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


class _Portal(Flask):
    def log_exception(self, exc_info: object) -> None:
        """Logs the route, where Flask's own line would quote the URL."""
        log.error("request.failed", route=request.url_rule, exc_info=exc_info)


class _CookiesOfPages(SecureCookieSessionInterface):
    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        """Gives the API no session, or its answers would set a browser's cookie again.

        It takes a cookie that is dated ahead, as after a step of the clock or from another node.
        Flask would drop it, and every open form with it.
        """
        if is_api_request() or not (serializer := self.get_signing_serializer(app)):
            return None
        with suppress(KeyError, BadSignature):
            cookie = request.cookies[self.get_cookie_name(app)]
            state, signed_at = serializer.loads(cookie, return_timestamp=True)
            if (
                time.time() - signed_at.timestamp()
                <= app.permanent_session_lifetime.total_seconds()
            ):
                return self.session_class(state)
        return self.session_class()


class _ReadableJson(DefaultJSONProvider):
    ensure_ascii = False
    sort_keys = False


class _IdConverter(BaseConverter):
    """Reads a malformed id as one that does not exist, so each route answers in its own words."""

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
    """The browser's first that we speak. `best_match` would take English for "ru-RU,en;q=0.8"."""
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
