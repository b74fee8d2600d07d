"""The release's database, rebuilt and read without the portal's backup code."""

import json
import zipfile

import psycopg

from portal.cli.context import application
from portal.core.db import schema
from portal.core.db.session import transaction
from tests.support.databases import contents

_PRIMARY_KEYS = """
    SELECT indrelid::regclass::text, array_agg(attname::text ORDER BY attnum)
    FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey)
    WHERE indisprimary GROUP BY 1
"""
_COUNTED_COLUMNS = (
    "SELECT attrelid::regclass::text, attname FROM pg_attribute WHERE attidentity > ''"
)


def load_as_released(release, settings):
    """Into an empty database, which is left at the release's schema."""
    with zipfile.ZipFile(release.backup) as archive:
        listing = json.loads(archive.read("manifest.json"))
        with application(settings), transaction():
            schema.upgrade_to(listing["revision"])
        with psycopg.connect(settings.database_url) as connection:
            connection.execute(f"TRUNCATE {', '.join(listing['columns'])}")
            for table, columns in listing["columns"].items():
                cursor = connection.cursor()
                with cursor.copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copy:
                    copy.write(archive.read(table))
                assert cursor.rowcount == listing["rows"][table]
            for table, column in connection.execute(_COUNTED_COLUMNS).fetchall():
                sequence = f"pg_get_serial_sequence('{table}', '{column}')"
                connection.execute(f"SELECT setval({sequence}, max({column})) FROM {table}")


def released_key(release):
    return zipfile.Path(release.backup, "secret-key").read_text()


def primary_keys(url):
    with psycopg.connect(url) as connection:
        found = connection.execute(_PRIMARY_KEYS)
        return {table: columns for table, columns in found if "." in table}  # the portal's schemas


def rows_by_key(url, keys):
    """`keys` are the release's, so that a row is found again after its table's key has changed."""
    return {
        table: {
            ",".join(str(row.get(column)) for column in keys[table]): row
            for row in map(json.loads, rows)
        }
        for table, rows in contents(url).items()
        if table in keys
    }
