from contextlib import contextmanager
from itertools import pairwise
from tempfile import TemporaryFile

from sqlalchemy import event
from sqlalchemy.pool import Pool


@contextmanager
def round_trips():
    """Gives a list that, after the block, has PostgreSQL's last word in each round trip.

    It reads libpq's own trace, so BEGIN and COMMIT count, whichever layer sent them.
    """
    trips, traced = [], set()

    def trace(connection, *_):
        if connection not in traced:
            traced.add(connection)
            connection.pgconn.trace(file.fileno())

    with TemporaryFile() as file:
        event.listen(Pool, "checkout", trace)
        try:
            yield trips
        finally:
            event.remove(Pool, "checkout", trace)
            for connection in traced:
                connection.pgconn.untrace()
        file.seek(0)
        trips.extend(str(last) for last, line in pairwise(file) if b"\tReadyForQuery" in line)
