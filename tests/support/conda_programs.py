"""conda-forge's programs, fetched once into the user's cache. As a program, this fetches them."""

import asyncio
import shutil
import subprocess
import sys
from pathlib import Path

import platformdirs
import pytest
import rattler

from portal.core.embedded import locks
from portal.core.embedded.conda_prefix import CHANNEL, COMPLETE_MARK

CACHE = platformdirs.user_cache_path("agent-portal-tests")
_FETCH_SECONDS = 600


def fetched_prefix(name, *packages):
    """The folder of this name in the cache, with these packages installed in it."""
    CACHE.mkdir(parents=True, exist_ok=True)
    prefix = CACHE / name
    with locks.acquire(CACHE / f"{name}.lock"):
        if not (prefix / COMPLETE_MARK).exists():
            # Apart from the tests, where Playwright may hold the event loop.
            fetch = subprocess.run(
                [sys.executable, "-m", __name__, prefix, *packages],
                cwd=Path(__file__).parents[2],
                capture_output=True,
                text=True,
                timeout=_FETCH_SECONDS,
            )
            if not (prefix / COMPLETE_MARK).exists():
                pytest.skip(f"{name} could not be fetched: {fetch.stderr[-300:]}")
    return prefix


async def _install(prefix, wanted):
    shutil.rmtree(prefix, ignore_errors=True)  # an interrupted attempt
    downloads = prefix / ".downloads"
    packages = await rattler.solve(
        [CHANNEL],
        wanted,
        gateway=rattler.Gateway(downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(packages, prefix, cache_dir=downloads / "packages", show_progress=False)
    shutil.rmtree(downloads)
    (prefix / COMPLETE_MARK).touch()


if __name__ == "__main__":
    asyncio.run(_install(Path(sys.argv[1]), sys.argv[2:]))
