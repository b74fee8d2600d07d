"""Commands about the database itself."""

import click

from portal.bare_app import create_bare_app
from portal.cli.operating import application, operator_session, print_json
from portal.core import schema
from portal.core.database import transaction
from portal.core.embedded import EmbeddedPostgres
from portal.core.logs import configure_logs
from portal.settings import load_settings
from portal.workflows.status import current_status


@click.command()
def migrate() -> None:
    """Upgrade the database schema."""
    configure_logs("warning")
    with application(load_settings()):
        schema.migrate()


@click.command()
def database_url() -> None:
    """Print a URL that psql accepts."""
    settings = load_settings()
    server = EmbeddedPostgres(settings.data_dir)
    if not settings.database_url and not server.is_running():
        raise click.ClickException("the embedded database is not running: start `portal serve`")
    click.echo(settings.database_url or server.url)


@click.command()
def status() -> None:
    """Report on the database, the readers' lag, the SMS queue, webhooks and jobs."""
    with operator_session(create_bare_app), transaction():  # it starts a second sooner
        found = current_status()
    print_json(**found.as_json())
