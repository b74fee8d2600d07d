"""The bouncer that tests can be sent through behaves as a transaction pooler does."""

import psycopg
import pytest

from tests.support.databases import scratch_database
from tests.support.pgbouncer import through_pgbouncer


@pytest.fixture
def bounced_url(server_url):
    with scratch_database(server_url) as direct_url, through_pgbouncer(direct_url) as url:
        yield url


def backend(connection):
    return connection.execute("SELECT pg_backend_pid()").fetchone()[0]


def test_a_client_holds_a_server_connection_only_for_a_transaction(bounced_url):
    with psycopg.connect(bounced_url) as first, psycopg.connect(bounced_url) as second:
        shared = backend(first)
        first.commit()

        assert backend(second) == shared
        assert backend(first) != shared


def test_startup_options_are_refused(bounced_url):
    with pytest.raises(psycopg.OperationalError, match="unsupported startup parameter"):
        psycopg.connect(bounced_url, options="-c lock_timeout=1s")


def test_it_leads_to_the_same_database_until_the_block_ends(server_url):
    with through_pgbouncer(server_url) as url, psycopg.connect(url) as connection:
        (name,) = connection.execute("SELECT current_database()").fetchone()

    assert name == psycopg.conninfo.conninfo_to_dict(server_url)["dbname"]
    with pytest.raises(psycopg.OperationalError):
        psycopg.connect(url)
