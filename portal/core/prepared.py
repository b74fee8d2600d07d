"""For programs written against it. The portal uses `core.statements`."""

from portal.core.database import pipeline
from portal.core.pipeline import Rows
from portal.core.statements import Columns as Columns
from portal.core.statements import M as M
from portal.core.statements import as_json as as_json

Statement = tuple[str, *tuple[object, ...]]


def run(sql: str, *values: object) -> Rows:
    return run_each((sql, *values))[0]


def run_each(*statements: Statement) -> list[Rows]:
    with pipeline() as trip:
        for sql, *values in statements:
            trip.add(sql, values)
        return trip.send(wanted=len(statements))


def queue(sql: str, *values: object) -> None:
    run(sql, *values)
