"""Commands about the database itself."""

import click

from portal.cli.context import installation, operator_session, print_json
from portal.console.secret_key import prepare_database
from portal.console.status import current_status
from portal.core.db.session import transaction
from portal.core.embedded import EmbeddedPostgres
from portal.core.installation import require_embedded_database
from portal.core.telemetry.logs import configure_logs
from portal.settings import load_settings


@click.command()
def migrate() -> None:
    """Upgrade the database schema."""
    configure_logs("warning")
    with installation(load_settings(), create=True):
        prepare_database()


@click.command()
def database_url() -> None:
    """Print a URL that psql accepts."""
    settings = load_settings()
    server = EmbeddedPostgres(settings.data_dir)
    if not settings.database_url and not server.is_running():
        require_embedded_database(settings.data_dir)
        raise click.ClickException("the embedded database is not running: start `portal serve`")
    click.echo(settings.database_url or server.url)


@click.command()
def status() -> None:
    """Report on the database, the readers' lag, the SMS queue, webhooks and jobs."""
    with operator_session(), transaction():
        found = current_status()
    print_json(**found.as_json())
