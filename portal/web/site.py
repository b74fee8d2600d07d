"""Puts the pages on the app: blueprints, cookies, CSRF and security headers."""

from flask import Flask, Response, request
from flask_compress import Compress
from flask_wtf import CSRFProtect

from portal.accounts.sessions import SESSION_LIFETIME
from portal.settings import Settings, current_settings
from portal.web import (
    account,
    apps,
    change_phone,
    chasing,
    company,
    demo_inbox,
    export,
    first_run,
    health,
    home,
    integrations,
    invitations,
    invite,
    join,
    join_by_link,
    join_links,
    join_requests,
    leaving,
    list_filters,
    logos,
    no_code,
    offices,
    overview,
    passkeys,
    profile,
    report,
    roles,
    roster,
    sent_lists,
    signin,
    sms_reports,
    start,
    team,
    team_in_bulk,
    webhooks,
)
from portal.web.display import install_display
from portal.web.forms import leads_to_an_app
from portal.web.oauth import endpoints as oauth_endpoints
from portal.web.oauth import pages as oauth
from portal.web.operator import attention, companies, installation, people, proof
from portal.web.second_tap import keep_answer, repeat_first_answer
from portal.web.visitor import cookie_name, identify_visitor

_OWN_PAGES = (
    signin,
    start,
    first_run,
    join,
    join_by_link,
    home,
    account,
    change_phone,
    no_code,
    passkeys,
    oauth,
)
_CONSOLE = (attention, companies, installation, people, proof)
_COMPANY_PAGES = (
    overview,
    invitations,
    invite,
    roster,
    sent_lists,
    export,
    chasing,
    join_links,
    join_requests,
    team,
    team_in_bulk,
    offices,
    report,
    roles,
    company,
    profile,
    leaving,
    integrations,
    apps,
    webhooks,
)

_POLICY = "default-src 'self'; base-uri 'none'; {}frame-ancestors 'none'; object-src 'none'"
_SECURITY_HEADERS = {
    "Referrer-Policy": "same-origin",  # with no-referrer, Flask-WTF refuses every POST over https
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}


def install_pages(app: Flask, *, demo: bool) -> None:
    settings: Settings = app.config["SETTINGS"]
    app.config.update(
        SESSION_COOKIE_NAME=cookie_name("state", settings),
        SESSION_COOKIE_SECURE=settings.is_https,
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=SESSION_LIFETIME,
        WTF_CSRF_TIME_LIMIT=None,  # a page left open on a phone still works tomorrow
        WTF_CSRF_CHECK_DEFAULT=False,
        COMPRESS_MIMETYPES=["text/html", "text/css", "text/javascript", "image/svg+xml"],
        COMPRESS_ALGORITHM="gzip",
        COMPRESS_LEVEL=4,  # nearly as small as the default, in half the time
        COMPRESS_ALGORITHM_STREAMING="br",  # static files; it cannot stream gzip
    )
    csrf = CSRFProtect(app)
    Compress(app)

    pages = [
        module.bp
        for module in (*_OWN_PAGES, *_COMPANY_PAGES, *_CONSOLE, *([demo_inbox] if demo else []))
    ]
    for blueprint in pages:
        app.register_blueprint(blueprint)
    page_names = {blueprint.name for blueprint in pages}

    @app.before_request
    def begin_page() -> Response | None:
        if request.blueprint not in page_names:
            return None
        csrf.protect()
        identify_visitor()
        return repeat_first_answer()

    app.register_blueprint(health.bp)
    app.register_blueprint(logos.bp)
    app.register_blueprint(oauth_endpoints.bp)
    app.register_blueprint(sms_reports.bp)
    app.after_request(_add_headers)
    app.after_request(keep_answer)
    install_display(app, demo=demo)
    app.jinja_env.globals.update(
        offices=list_filters.offices,
        open_offices=list_filters.open_offices,
        office_options=list_filters.office_options,
    )


def _add_headers(response: Response) -> Response:
    response.headers.extend(_SECURITY_HEADERS.items())
    # Browsers hold every redirect after a form to this, and an app's own may lead anywhere.
    forms = "" if response.mimetype == "text/html" and leads_to_an_app() else "form-action 'self'; "
    response.headers["Content-Security-Policy"] = _POLICY.format(forms)
    if current_settings().is_https:
        response.headers["Strict-Transport-Security"] = "max-age=31536000"
    is_a_logo = response.mimetype == "image/webp"
    fingerprinted = is_a_logo or (request.endpoint == "static" and "v" in request.args)
    response.headers["Cache-Control"] = (
        "public, max-age=31536000, immutable" if fingerprinted else "no-store"
    )
    return response
