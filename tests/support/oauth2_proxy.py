"""conda-forge's oauth2-proxy, fetched once into the user's cache. As a program, this fetches it."""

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

VERSION = "7.15"
PREFIX = platformdirs.user_cache_path("agent-portal-tests") / f"oauth2-proxy-{VERSION}"
_FETCH_SECONDS = 600


def fetched_oauth2_proxy():
    PREFIX.parent.mkdir(parents=True, exist_ok=True)
    with locks.acquire(PREFIX.with_name(f"{PREFIX.name}.lock")):
        if not (PREFIX / COMPLETE_MARK).exists():
            # Apart from the tests, where Playwright may hold the event loop.
            fetch = subprocess.run(
                [sys.executable, "-m", __name__],
                cwd=Path(__file__).parents[2],
                capture_output=True,
                text=True,
                timeout=_FETCH_SECONDS,
            )
            if not (PREFIX / COMPLETE_MARK).exists():
                pytest.skip(f"oauth2-proxy could not be fetched: {fetch.stderr[-300:]}")
    return PREFIX / "bin" / "oauth2-proxy"


async def _install():
    shutil.rmtree(PREFIX, ignore_errors=True)  # an interrupted attempt
    downloads = PREFIX / ".downloads"
    packages = await rattler.solve(
        [CHANNEL],
        [f"oauth2-proxy {VERSION}.*"],
        gateway=rattler.Gateway(downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(packages, PREFIX, cache_dir=downloads / "packages", show_progress=False)
    shutil.rmtree(downloads)
    (PREFIX / COMPLETE_MARK).touch()


if __name__ == "__main__":
    asyncio.run(_install())
