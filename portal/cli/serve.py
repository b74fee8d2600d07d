"""The long-running commands: `serve`, `demo` and `worker`."""

import http.client
import ipaddress
import os
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

import click
import structlog
from flask import current_app

from portal.cli.context import installation, require_current_schema
from portal.cli.demo.agency import seed_sample_agency
from portal.cli.demo.console import seed_sample_console
from portal.cli.demo.crm import serving_sample_app
from portal.cli.demo.paperwork import seed_sample_paperwork
from portal.cli.demo.people import count_as_used, seed_sample_people
from portal.console.operators import set_up_link
from portal.console.secret_key import prepare_database
from portal.core.db.session import db, transaction
from portal.core.embedded import EmbeddedPostgres
from portal.core.installation import DEFAULT_HOST, DEFAULT_PORT, child_environment, note_served_url
from portal.core.phones import format_phone
from portal.core.telemetry.logs import configure_logs
from portal.core.telemetry.metrics import SHARED_FOLDER_VARIABLE
from portal.core.telemetry.tracing import configure_tracing
from portal.core.urls import is_public
from portal.server import https, ports
from portal.server.garbage_collection import tune_garbage_collection
from portal.server.key_watch import KeyWatch
from portal.server.slow_clients import MAX_CONNECTIONS
from portal.server.supervisor import TICK_SECONDS, Child, catching_stop_signals, supervise
from portal.settings import ENV_PREFIX, Settings, SettingsError, load_settings
from portal.sms.providers.file import sms_file
from portal.web.demo_inbox import INVITEE_PHONE, OPERATOR_PHONE, OWNER_PHONE
from portal.worker.schedule import running_worker
from portal.worker_app import create_worker_app

_WORKER = Child("worker", [sys.executable, "-P", "-m", "portal", "worker"])
_DEMO_KEEPS = (
    "DATA_DIR",
    "POSTGRES_BIN",
    "PHONE_REGIONS",
    "PRIVACY_URL",
    "SUPPORT_CONTACT",
    "EXPIRY_INTERVAL_SECONDS",
    "WEBHOOKS_ALLOW_PRIVATE",
)

log = structlog.get_logger()
port_option = click.option(
    "--port", type=click.IntRange(1, 65535), default=DEFAULT_PORT, show_default=True
)


@click.command()
@click.option("--host", help=f"[default: {DEFAULT_HOST}; with --https, every interface]")
@port_option
@click.option("--https", "with_https", is_flag=True, help="Serve PORTAL_BASE_URL through Caddy.")
@click.option("--workers", type=click.IntRange(1), default=2, help="Web processes.  [default: 2]")
@click.option("--no-worker", is_flag=True, help="Leave the background jobs to `portal worker`.")
def serve(host: str | None, port: int, with_https: bool, workers: int, no_worker: bool) -> None:
    """Migrate, then run the web server and the background worker."""
    given = load_settings()
    configure_logs(given.log_level)
    front = _free_front(host, port, given) if with_https else None
    if front:  # Caddy is then the only way in, and believes no proxy before it
        host, os.environ[f"{ENV_PREFIX}TRUSTED_PROXIES"] = None, "1"
    else:
        given.require_trusted_proxies()
    address = _free_address(host := host or DEFAULT_HOST, port, given)
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    with_url = given.model_copy(update={"base_url": given.base_url or url})
    with installation(with_url, create=True) as settings:
        prepare_database()
        if not (given.base_url and given.database_url):  # with both, we may have no data folder
            note_served_url(settings)
        children = [
            _web_server("served_app", address, port, workers),
            *([] if no_worker else [_WORKER]),
            *([https.caddy(settings, front, port)] if front else []),
        ]
        with transaction():
            link = set_up_link()

        def ready() -> None:
            if link:  # on standard output, apart from the log: it is a secret
                click.echo(f"\n  There is no operator yet. Open\n  {settings.base_url}{link}\n")
            log.info("portal.ready", url=settings.base_url)

        watch = https.CertificateWatch(front) if front else None

        def is_serving() -> bool:
            return _answers((address, port)) and (watch is None or watch.has_one())

        _supervise(children, settings, is_serving, ready, embedded=not given.database_url)


@click.command()
@port_option
def demo(port: int) -> None:
    """Serve a sample agency with an on-screen SMS inbox. No real SMS leaves."""
    for name in list(os.environ):
        setting = name.upper()  # settings are read in any case
        if setting.startswith(ENV_PREFIX) and setting.removeprefix(ENV_PREFIX) not in _DEMO_KEEPS:
            del os.environ[name]
    os.environ[f"{ENV_PREFIX}LOG_LEVEL"] = "warning"  # keeps the address on the screen
    os.environ[f"{ENV_PREFIX}SIGNUP"] = "true"
    os.environ[f"{ENV_PREFIX}BACKUP_DIR"] = "off"
    configure_logs("warning")
    given, url = load_settings(), f"http://localhost:{port}"  # an IP address can have no passkeys
    address = _free_address(DEFAULT_HOST, port, given)
    own = given.model_copy(update={"data_dir": given.data_dir / "demo", "base_url": url})

    def ready() -> None:
        click.echo(
            f"\n  Open      {url}"
            f"\n  Sign in   {format_phone(OWNER_PHONE)}"
            f"\n  Operator  {format_phone(OPERATOR_PHONE)}"
            f"\n  Invitee   {format_phone(INVITEE_PHONE)}"
            f"\n  SMS inbox {url}/demo/inbox"
            "\n\n  Ctrl-C stops it.\n"
        )

    with installation(own, create=True) as settings:
        prepare_database()
        note_served_url(settings)
        owner = seed_sample_agency()
        seed_sample_people(owner)
        seed_sample_paperwork(owner)
        seed_sample_console()
        count_as_used()
        children = [_web_server("demo_app", address, port, workers=1), _WORKER]
        with serving_sample_app(owner, url):
            _supervise(children, settings, partial(_answers, (address, port)), ready, embedded=True)


@click.command()
def worker() -> None:
    """Run the background jobs alone. Any number may run."""
    given = load_settings()
    configure_logs(given.log_level)
    configure_tracing()
    given.require_base_url("the worker")
    with catching_stop_signals() as caught, installation(given, create_worker_app) as settings:
        require_current_schema(may_migrate=not given.database_url)
        if settings.sms_provider == "file":
            log.warning(
                "No real SMS leaves: the file provider only writes them down",
                file=sms_file(settings.data_dir),
            )
        tune_garbage_collection()
        key_watch = KeyWatch()
        with running_worker(current_app._get_current_object()):  # type: ignore[attr-defined]
            while not caught:
                key_watch.check()
                time.sleep(TICK_SECONDS)


def _free_address(host: str, port: int, settings: Settings) -> str:
    address = ports.resolved(host, port)
    if not ipaddress.ip_address(address).is_loopback:
        settings.require_base_url("a bind beyond loopback")
    ports.require_free(address, port)
    return address


def _free_front(host: str | None, web_port: int, settings: Settings) -> https.Front:
    front = https.Front.of(settings, host and ports.resolved(host, web_port))
    if front.port == web_port:
        raise SettingsError(f"Caddy will take port {web_port}: give the web server another --port")
    ports.require_free(front.address, front.port)
    if not is_public(settings.base_url):
        return front
    try:
        ports.require_free(front.address, https.HTTP_PORT)
    except SettingsError as error:
        if front.port != https.HTTPS_PORT and not settings.acme_directory:
            raise  # a public authority checks the name on one of these two ports alone
        log.warning("https.no_redirect", cause=str(error))
        return front
    return front._replace(has_http=True)


def _web_server(factory: str, address: str, port: int, workers: int) -> Child:
    options = {
        "--interface": "wsgi",
        "--host": address,
        "--port": port,
        "--workers": workers,
        "--backpressure": MAX_CONNECTIONS,
        "--blocking-threads": MAX_CONNECTIONS,  # one each, so that a slow client delays nobody
        "--http": 1,  # while it waits to learn the version, no time-out runs
        "--http1-header-read-timeout": 10_000,
        "--workers-kill-timeout": 5,
        "--log-level": "error",
    }
    argv = [sys.executable, "-P", "-m", "granian", "--factory", "--respawn-failed-workers"]
    argv += [str(word) for option in options.items() for word in option]
    return Child("web", [*argv, f"portal.server.wsgi_app:{factory}"])


def _supervise(
    children: list[Child],
    settings: Settings,
    is_serving: Callable[[], bool],
    on_ready: Callable[[], object],
    *,
    embedded: bool,
) -> None:
    db.engine.dispose()
    database = EmbeddedPostgres(settings.data_dir, settings.postgres_bin)
    is_ready = False

    def on_tick() -> None:
        nonlocal is_ready
        if embedded:
            database.ensure_running()
        if not is_ready and (is_ready := is_serving()):
            on_ready()

    with tempfile.TemporaryDirectory(prefix="agent-portal-metrics-") as metrics_folder:
        # glibc would keep a heap for each of many threads that Python runs one at a time anyway.
        env = {"MALLOC_ARENA_MAX": "2", SHARED_FOLDER_VARIABLE: metrics_folder, **os.environ}
        supervise(children, env | child_environment(settings), on_tick=on_tick)


def _answers(address: tuple[str, int]) -> bool:
    with closing(http.client.HTTPConnection(*address, timeout=0.5)) as connection:
        try:
            connection.request("GET", "/healthz")
            return connection.getresponse().status == 200
        except OSError:
            return False
