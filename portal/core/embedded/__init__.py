"""PostgreSQL in the data folder, for an installation with no database of its own."""

from portal.core.embedded.errors import EmbeddedError
from portal.core.embedded.postgres import EmbeddedPostgres

__all__ = ["EmbeddedError", "EmbeddedPostgres"]
