"""A CRM in Django, or behind Apache or oauth2-proxy, with the settings that the manual gives."""

import os
import re
import secrets
import subprocess
from contextlib import contextmanager
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from portal.core.embedded.account import named_account, run_as
from tests.support.api import COMPANY
from tests.support.fake_provider import Reply, fake_provider
from tests.support.oauth2_proxy import fetched_oauth2_proxy
from tests.support.stock_clients import stock_clients_bin
from tests.support.waiting import DEADLINE, eventually, free_port, is_listening

MANUAL = Path(__file__).parents[2] / "docs/integrators/apps.md"
APACHE = Path("/usr/sbin/apache2")
MODULES = Path("/usr/lib/apache2/modules")
_MODULE_NAMES = "mpm_event authn_core authz_core authz_user auth_openidc proxy proxy_http"
_APACHE_ITSELF = """
ServerName localhost
Listen 127.0.0.1:{port}
DefaultRuntimeDir .
PidFile apache.pid
ErrorLog "|/bin/cat"
ProxyPass / {crm}/
"""
_DJANGO_ITSELF = """
import sys, django
from django.conf import settings
from django.core.management import call_command

SECRET_KEY, ALLOWED_HOSTS, ROOT_URLCONF = "a key that only tests use", ["localhost"], __name__
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": sys.argv[2]}}
INSTALLED_APPS = [f"django.contrib.{app}" for app in ("auth", "contenttypes", "sessions")]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
]
AUTHENTICATION_BACKENDS = ["mozilla_django_oidc.auth.OIDCAuthenticationBackend"]
settings.configure(**{name: value for name, value in globals().items() if name.isupper()})
django.setup()

from django.http import HttpResponse
from django.urls import include, path

def home(request):
    return HttpResponse(f"<h1>CRM</h1><pre>{getattr(request.user, 'email', '')}</pre>")

urlpatterns = [path("accounts/profile/", home), path("oidc/", include("mozilla_django_oidc.urls"))]
call_command("migrate", verbosity=0)
call_command("runserver", f"127.0.0.1:{sys.argv[1]}", use_reloader=False)
"""


@contextmanager
def behind_apache(site, company):
    """Gives the CRM's address."""
    if not (APACHE.exists() and (MODULES / "mod_auth_openidc.so").exists()):
        pytest.skip("Debian's apache2 and libapache2-mod-auth-openidc are not installed")
    port = free_port()
    logout = f"http://127.0.0.1:{port}/callback?logout=backchannel"
    settings = _registered(site, company, port, "apache", "/callback", backchannelLogoutUri=logout)
    # A folder that Apache's user can reach.
    with _crm() as crm, TemporaryDirectory(dir="/tmp") as folder:
        file = Path(folder, "apache.conf")
        loads = [f"LoadModule {n}_module {MODULES}/mod_{n}.so" for n in _MODULE_NAMES.split()]
        file.write_text("\n".join([*loads, _APACHE_ITSELF.format(port=port, crm=crm), settings]))
        for path in (folder, file):
            os.chown(path, *named_account())
        with _running(
            [APACHE, "-d", folder, "-f", file, "-DFOREGROUND"], port, **run_as(named_account())
        ):
            yield _address(port)


@contextmanager
def behind_oauth2_proxy(site, company, *flags):
    program, port = fetched_oauth2_proxy(), free_port()
    settings = _registered(site, company, port, "toml", "/oauth2/callback")
    with _crm() as crm, TemporaryDirectory() as folder:
        file = Path(folder, "oauth2-proxy.toml")
        file.write_text(settings)
        own = [f"--http-address=127.0.0.1:{port}", f"--upstream={crm}", "--cookie-secure=false"]
        with _running([program, f"--config={file}", *own, *flags], port):
            yield _address(port)


@contextmanager
def in_django(site, company):
    """Its home page shows the signed-in user's e-mail."""
    python, port = stock_clients_bin() / "python", free_port()
    settings = _registered(site, company, port, "python", "/oidc/callback/")
    with TemporaryDirectory() as folder:
        argv = [python, "-I", "-c", settings + _DJANGO_ITSELF, str(port), f"{folder}/crm.db"]
        with _running(argv, port):
            yield _address(port)


@contextmanager
def _crm():
    """Shows the headers that it was passed, one a line."""

    def show(request):
        lines = "\n".join(f"{name.lower()}: {value}" for name, value in request.headers.items())
        page = f'<link rel="icon" href="data:,"><h1>CRM</h1><pre>{escape(lines)}</pre>'
        return Reply(page, headers=(("Content-Type", "text/html"), ("Cache-Control", "no-store")))

    with fake_provider() as server:
        server.always(show)
        yield server.url


def _address(port):
    """To a browser, this is another site than the portal's 127.0.0.1."""
    return f"http://localhost:{port}"


def _registered(site, company, port, language, callback, **fields):
    """Registers the app, and gives the manual's settings with its values put in."""
    fields = {"name": "CRM", "redirectUris": [_address(port) + callback], **fields}
    made = site.owner_api(company).post(f"{COMPANY}/apps", fields)
    assert made.status_code == 201, made.json
    (settings,) = re.findall(rf"^```{language}\n(.*?)^```", MANUAL.read_text(), re.M | re.S)
    for example, value in {
        "https://agents.example.com": site.settings.base_url,
        "https://crm.example.com": _address(port),
        "CLIENT_ID": made.json["clientId"],
        "CLIENT_SECRET": made.json["clientSecret"],
        "RANDOM_SECRET": secrets.token_hex(16),
    }.items():
        settings = re.sub(rf"\b{re.escape(example)}", value, settings)
    return settings


@contextmanager
def _running(argv, port, **options):
    """Its log goes to the test's output. Apache signals its whole group, so it gets its own."""
    with subprocess.Popen(argv, env={}, start_new_session=True, **options) as process:
        try:
            eventually(lambda: is_listening(port) or process.poll() is not None)
            assert process.poll() is None
            yield
        finally:
            process.terminate()
            process.wait(DEADLINE)
