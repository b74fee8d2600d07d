"""Requests made without the pages, and what is stored of them."""

from contextlib import contextmanager

from portal.joining.asking import ask_to_join
from portal.joining.links import find_link
from tests.support.api import COMPANY

LINKS, REQUESTS = f"{COMPANY}/join-links", f"{COMPANY}/join-requests"
AGREE = "Одобрить и пригласить"


def ask(person, link, name="Глеб"):
    """In the caller's transaction."""
    ask_to_join(person.id, find_link(link["path"].rpartition("/")[2]), {"name": name})


def request_from(world, link, name="Глеб", person=None):
    """Its id."""
    with world.transaction():
        ask(person or world.user(), link, name)
    return stored(world, "id")[-1]


def stored(world, column="status"):
    """Oldest first."""
    rows = world.rows(f"SELECT {column} FROM identity.join_requests ORDER BY created_at")
    return [row[0] for row in rows]


def code_page(world, link, phone):
    return world.browser().get(link["path"]).submit("Получить код", phoneNumber=phone)


@contextmanager
def unchanged(world):
    def snapshot():
        tables = ("join_links", "join_requests")
        return [world.rows(f"SELECT * FROM identity.{table} ORDER BY id") for table in tables]

    before = snapshot()
    with world.unchanged():
        yield
    assert snapshot() == before
