"""Puts the pages on the app: blueprints, cookies, CSRF and security headers."""

from flask import Flask, Response, request
from flask_compress import Compress
from flask_wtf import CSRFProtect

from portal.accounts.sessions import SESSION_LIFETIME
from portal.settings import Settings, current_settings
from portal.web import demo_inbox, health, sms_callbacks
from portal.web import help as guide
from portal.web.companies import closing, erasing, logos, profile
from portal.web.companies import settings as company
from portal.web.console import (
    attention,
    companies,
    first_run,
    installation,
    lost_phones,
    people,
    reauthenticate,
)
from portal.web.crm import connection, matching
from portal.web.inbound_hooks import hooks, waiting
from portal.web.integrations import api_keys, webhooks
from portal.web.invitations import browse, export, invite, invitee, select_all
from portal.web.joining import ask, links, requests
from portal.web.lists import importing, sent
from portal.web.oidc import endpoints as oauth_endpoints
from portal.web.oidc import pages as oauth
from portal.web.oidc import registration
from portal.web.paperwork import agreements, own, publishing, questions, reading
from portal.web.recovery import new_phone, whose_account
from portal.web.reports import hiring, overview
from portal.web.shared import list_filters
from portal.web.shared.double_submit import keep_answer, repeat_first_answer
from portal.web.shared.forms import leads_to_an_app
from portal.web.shared.jinja_setup import install_jinja
from portal.web.shared.visitor import cookie_name, identify_visitor
from portal.web.signin import (
    account,
    by_phone,
    by_platform,
    change_phone,
    home,
    no_code,
    passkeys,
    signup,
)
from portal.web.staff import confirming, records
from portal.web.team import bulk, emails, members, offices, pausing, roles

_OWN_PAGES = (
    by_phone,
    by_platform,
    signup,
    first_run,
    invitee,
    ask,
    confirming,
    whose_account,
    new_phone,
    home,
    account,
    change_phone,
    no_code,
    passkeys,
    oauth,
    reading,
    own,
    guide,
)
_CONSOLE = (attention, companies, installation, people, lost_phones, reauthenticate)
_COMPANY_PAGES = (
    overview,
    browse,
    invite,
    importing,
    sent,
    export,
    select_all,
    links,
    requests,
    members,
    pausing,
    emails,
    records,
    bulk,
    offices,
    hiring,
    roles,
    company,
    profile,
    closing,
    erasing,
    publishing,
    questions,
    agreements,
    api_keys,
    registration,
    webhooks,
    hooks,
    waiting,
    connection,
    matching,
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
    pages += [publishing.for_operators, agreements.for_operators]
    for blueprint in pages:
        app.register_blueprint(blueprint)
    page_names = {blueprint.name for blueprint in pages}

    @app.before_request
    def begin_page() -> Response | None:
        if request.blueprint not in page_names:
            return None
        csrf.protect()
        identify_visitor()
        by_platform.refuse_closed_ways_in()
        return repeat_first_answer()

    app.register_blueprint(by_platform.back_channel)
    app.register_blueprint(health.bp)
    app.register_blueprint(logos.bp)
    app.register_blueprint(oauth_endpoints.bp)
    app.register_blueprint(sms_callbacks.bp)
    app.after_request(_add_headers)
    app.after_request(keep_answer)
    install_jinja(app, demo=demo)
    app.jinja_env.globals.update(
        offices=list_filters.offices,
        open_offices=list_filters.open_offices,
        office_options=list_filters.office_options,
    )


def _add_headers(response: Response) -> Response:
    response.headers.extend(_SECURITY_HEADERS.items())
    # Browsers hold every redirect after a form to this, and an app's own may lead anywhere.
    forms = "" if response.mimetype == "text/html" and leads_to_an_app() else "form-action 'self'; "
    response.headers.setdefault("Content-Security-Policy", _POLICY.format(forms))
    if current_settings().is_https:
        response.headers["Strict-Transport-Security"] = "max-age=31536000"
    is_a_logo = response.mimetype == "image/webp"
    fingerprinted = is_a_logo or (request.endpoint == "static" and "v" in request.args)
    response.headers["Cache-Control"] = (
        "public, max-age=31536000, immutable" if fingerprinted else "no-store"
    )
    return response
