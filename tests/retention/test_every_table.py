"""No table is left out of erasure, export or clean-up without a reason."""

from dataclasses import replace

import pytest
from sqlalchemy import JSON, Enum, LargeBinary, String

from portal.core.db.session import Model
from portal.retention.tables import every_table
from portal.sms.stops import OptOut

TABLES = every_table()


def may_be_personal(column):
    is_words = isinstance(column.type, String | JSON | LargeBinary) and not isinstance(
        column.type, Enum
    )
    return is_words or any(key.column.table.name == "users" for key in column.foreign_keys)


def gaps_in(table):
    columns = table.model.__table__.c
    if any(map(may_be_personal, columns)) and not (table.erase or table.spent or table.not_erased):
        yield "neither erased nor cleaned up"
    if any("phone" in name for name in columns.keys()) and not table.erase:  # noqa: SIM118
        yield "has a phone, and is not erased"
    if "company_id" in columns and not (table.export or table.not_exported):
        yield "not exported"


def test_every_table_is_declared_once(migrated_app):
    assert sorted(t.model.__table__.fullname for t in TABLES) == sorted(Model.metadata.tables)


@pytest.mark.parametrize("table", TABLES, ids=lambda table: table.model.__name__)
def test_it_has_a_part_or_a_reason(table):
    assert list(gaps_in(table)) == []


def test_a_table_with_no_part_is_found():
    (stops,) = [table for table in TABLES if table.model is OptOut]
    assert len(list(gaps_in(replace(stops, erase=None, export=None)))) == 3


def test_a_companys_erasure_reaches_each_of_its_tables_but_stops():
    """A stop outlives it, so that the person is not texted again."""
    passed_over = [
        table.model
        for table in TABLES
        if table.erase and "company_id" in table.model.__table__.c and not table.in_one_company
    ]
    assert passed_over == [OptOut]
