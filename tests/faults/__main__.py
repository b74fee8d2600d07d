import sys
import tempfile
import time
from pathlib import Path

import click

from portal.core.telemetry.logs import configure_logs
from tests.faults.checker import findings
from tests.faults.faults import BROKER_OUTAGES
from tests.faults.figures import figures, what_never_happened
from tests.faults.run import fault_run


@click.command()
@click.option("--seed", default=1, show_default=True, help="Decides the load and the faults.")
@click.option("--faults", default=300, show_default=True, type=click.IntRange(1))
@click.option(
    "--unhurried",
    default=27,
    show_default=True,
    help="In so many faults, leases and SMS that were cut off take their full time to lapse.",
)
@click.option(
    "--brokers",
    default=1,
    show_default=True,
    type=click.Choice(list(BROKER_OUTAGES)),
    help="One is cut off by its network. Three are killed, frozen and restarted.",
)
@click.option("--standby", is_flag=True, help="Use a primary and a standby, which take turns.")
@click.option("--logs", type=Path, help="A new folder in which to keep the logs and the database.")
def main(seed, faults, unhurried, brokers, standby, logs):
    """Break a portal under load, then check what it told its clients against what it did."""
    configure_logs("warning")
    began_at = time.monotonic()

    def tell(line):
        click.echo(f"{time.monotonic() - began_at:5.0f} s  {line}", err=True)

    with tempfile.TemporaryDirectory(prefix="agent-portal-faults-") as scratch:
        if logs:
            logs.mkdir(parents=True)
        folder = logs.absolute() if logs else Path(scratch)
        history = fault_run(
            folder, seed, faults, brokers=brokers, standby=standby, unhurried=unhurried, tell=tell
        )
    tell("the run is over")
    for name, count in figures(history).items():
        click.echo(f"{count:7}  {name}")
    for kind, why in history.left_out.items():
        click.echo(f"Left out: {kind}, because {why}")
    found = findings(history) + what_never_happened(history)
    click.echo("\n".join(["", *found, f"Findings with seed {seed}: {len(found)}"]))
    sys.exit(bool(found))


main()
