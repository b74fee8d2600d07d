"""The `check` command."""

import click

from portal.cli.context import operator_session
from portal.console.checks import findings
from portal.server.https import own_authority


@click.command()
def check() -> None:
    """Check the running installation, and say what to mend. It sends no SMS."""
    failed = []
    with operator_session() as settings:
        for name, to_do, is_advice in findings(own_authority(settings)):
            verdict = "ok" if to_do is None else "advice" if is_advice else "FAILED"
            click.echo(f"{verdict:<7}{name}" + (f": {to_do}" if to_do else ""))
            failed += [name] if to_do and not is_advice else []
    if failed:
        raise click.ClickException(f"mend these: {', '.join(failed)}")
