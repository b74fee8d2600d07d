"""The `import` command."""

import time
from typing import BinaryIO

import click
from sqlalchemy.exc import IntegrityError

from portal.cli.context import operator_transaction, print_json
from portal.core.db.session import rehearsal, savepoint
from portal.core.errors import ConcurrencyConflict
from portal.platform.dump import RecordKind
from portal.platform.importing import ImportReport, import_dump
from portal.platform.results import Result

_BETWEEN_REPORTS_SECONDS = 1


class _Progress:
    """Says how far each stage has got: once a second, and at its end."""

    def __init__(self) -> None:
        self._stage, self._unsaid, self._said_at = "", "", time.monotonic()

    def __call__(self, stage: str, lines: int) -> None:
        if stage != self._stage:
            self.flush()
        self._stage, self._unsaid = stage, f"{stage}: {lines}"
        if time.monotonic() > self._said_at + _BETWEEN_REPORTS_SECONDS:
            self.flush()

    def flush(self) -> None:
        if self._unsaid:
            _say(self._unsaid)
        self._unsaid, self._said_at = "", time.monotonic()


@click.command("import")
@click.argument("file", type=click.File("rb"))
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
def import_records(file: BinaryIO, dry_run: bool) -> None:
    """Load a platform's users, companies, roles and members from JSON Lines, under its own ids."""
    with operator_transaction(create=True), rehearsal() if dry_run else savepoint():
        try:
            report = import_dump(file, progress := _Progress())
        except IntegrityError:  # a PUT has made one of the same records meanwhile
            raise ConcurrencyConflict from None
        progress.flush()
        _describe(report, dry_run)
        if report.faults and not dry_run:
            raise _refusal(report)
    print_json(**{result.value: report.total(result) for result in Result})
    if report.faults:
        raise _refusal(report)


def _describe(report: ImportReport, dry_run: bool) -> None:
    if dry_run or not report.faults:
        for kind in RecordKind:
            _say(f"{kind}: " + ", ".join(f"{report.counts[kind, r]} {r}" for r in Result))
    if dry_run and report.updated_lines:
        numbers = ", ".join(map(str, sorted(report.updated_lines)))
        _say(f"would update the records of lines: {numbers}")
    if report.without_a_mobile:
        _say(f"users with no mobile, who get no code and no invitation: {report.without_a_mobile}")
    for number, fault in sorted(report.faults.items()):
        _say(f"line {number}: {fault}")


def _refusal(report: ImportReport) -> click.ClickException:
    return click.ClickException(f"nothing was imported. Bad lines: {len(report.faults)}")


def _say(line: str) -> None:
    click.echo(line, err=True)
