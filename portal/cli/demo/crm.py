"""The demo's stand-in for an agency's CRM. It knows the portal only by OpenID Connect."""

import base64
import hashlib
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from socketserver import ThreadingMixIn
from typing import Any
from urllib.parse import urlencode
from uuid import uuid4
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer

import httpx
from flask import Flask, redirect, render_template, request, session
from flask.typing import ResponseReturnValue

from portal.companies.access import Actor
from portal.core import resources
from portal.core.db.session import transaction
from portal.core.installation import DEFAULT_HOST
from portal.oidc import registry

NAME = "CRM"


@contextmanager
def serving_sample_app(owner: Actor, issuer: str) -> Iterator[str]:
    """Serves the sample app on any free port, and gives its address."""
    with _Server((DEFAULT_HOST, 0), _Quiet) as server:
        url = f"http://{DEFAULT_HOST}:{server.server_port}"
        with transaction():
            app, secret = _register(owner, {"name": NAME, "redirectUris": [f"{url}/callback"]})
        server.set_app(_sample_app(issuer, url, (str(app.id), secret)))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield url
        finally:
            server.shutdown()


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True


class _Quiet(WSGIRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        """Logs nothing, so that the demo's addresses stay on the screen."""


def _register(owner: Actor, fields: dict[str, object]) -> registry.AppAndSecret:
    for app in registry.apps_of(owner.company_id):
        if app.name == NAME:  # from an earlier run, on another port
            registry.edit_app(owner, app.id, fields)
            return registry.replace_secret(
                owner, app.id, uuid4(), str(app.secret_made_at.timestamp())
            )
    return registry.register_app(owner, fields)


def _sample_app(issuer: str, url: str, client: tuple[str, str]) -> Flask:
    app = Flask("sample", template_folder=resources.TEMPLATES, static_folder=resources.STATIC)
    app.config.update(SECRET_KEY=secrets.token_hex(), SESSION_COOKIE_NAME="sample_app")
    callback = f"{url}/callback"

    def call(method: str, path: str, **options: Any) -> httpx.Response:
        return httpx.request(method, f"{issuer}/oauth/{path}", trust_env=False, **options)

    def page(**context: object) -> str:
        return render_template("demo/sample_app.html", issuer=issuer, **context)

    @app.get("/")
    def home() -> ResponseReturnValue:
        """Asks the portal each time, so a removed member is shut out at once."""
        bearer = {"Authorization": f"Bearer {session.get('access_token')}"}
        if (who := call("GET", "userinfo", headers=bearer)).is_success:
            hint = urlencode({"id_token_hint": session["id_token"]})
            return page(claims=who.json(), logout_url=f"{issuer}/oauth/logout?{hint}")
        session.update(state=secrets.token_urlsafe(), verifier=secrets.token_urlsafe(48))
        challenge = base64.urlsafe_b64encode(hashlib.sha256(session["verifier"].encode()).digest())
        query = {
            "response_type": "code",
            "client_id": client[0],
            "redirect_uri": callback,
            "scope": "openid profile phone",
            "state": session["state"],
            "code_challenge": challenge.rstrip(b"="),
            "code_challenge_method": "S256",
        }
        return redirect(f"{issuer}/oauth/authorize?{urlencode(query)}")

    @app.get("/callback")
    def come_back() -> ResponseReturnValue:
        if "code" not in request.args or request.args.get("state") != session.pop("state", ""):
            return page(), 403
        form = {
            "grant_type": "authorization_code",
            "code": request.args["code"],
            "redirect_uri": callback,
            "code_verifier": session.pop("verifier", ""),
        }
        if not (answer := call("POST", "token", data=form, auth=client)).is_success:
            return page(), 403
        session.update({name: answer.json()[name] for name in ("access_token", "id_token")})
        return redirect("/")

    return app
