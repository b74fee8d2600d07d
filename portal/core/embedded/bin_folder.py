"""Chooses where PostgreSQL's programs come from, and checks that they suit the cluster."""

import re
from pathlib import Path

from portal.core.embedded.account import reported_version, server_account
from portal.core.embedded.conda_prefix import fetched_bin_folder
from portal.core.embedded.errors import EmbeddedError

_OLDEST_MAJOR = 17  # the first with the builtin locale provider


def choose_bin_folder(given: Path | None, cluster: Path) -> Path:
    folder = given or fetched_bin_folder()
    major = _major_version(folder)
    version_file = cluster / "PG_VERSION"
    if version_file.exists() and (needed := int(version_file.read_text())) != major:
        raise EmbeddedError(
            f"{cluster} was made by PostgreSQL {needed}, but {folder} has PostgreSQL {major}: "
            f"set PORTAL_POSTGRES_BIN to a bin folder of version {needed}."
        )
    if major < _OLDEST_MAJOR:
        raise EmbeddedError(
            f"{folder} has PostgreSQL {major}, and the embedded database needs {_OLDEST_MAJOR} or "
            "newer: run the older one as a server of its own, and set PORTAL_DATABASE_URL."
        )
    return folder


def _major_version(folder: Path) -> int:
    found = re.search(r"\(PostgreSQL\) (\d+)", reported_version(folder / "postgres"))
    if not found:
        user, _ = server_account()
        raise EmbeddedError(
            f"{folder} has no `postgres` that user {user} can run: "
            "set PORTAL_POSTGRES_BIN to a PostgreSQL bin folder within that user's reach."
        )
    return int(found[1])
