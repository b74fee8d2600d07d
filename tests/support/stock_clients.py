"""Other people's Python clients, installed once into the user's cache, apart from our own pins."""

import hashlib
import shutil
import subprocess
import sys

import platformdirs
import pytest

from portal.core.embedded import locks
from portal.core.embedded.conda_prefix import COMPLETE_MARK

PACKAGES = ("Django==5.2.20", "mozilla-django-oidc==5.0.2", "openapi-python-client==0.29.1")
_DIGEST = hashlib.sha256(repr((PACKAGES, sys.version)).encode()).hexdigest()[:8]
HOME = platformdirs.user_cache_path("agent-portal-tests") / f"clients-{_DIGEST}"
_FETCH_SECONDS = 600


def stock_clients_bin():
    HOME.parent.mkdir(parents=True, exist_ok=True)
    with locks.acquire(HOME.with_name(f"{HOME.name}.lock")):
        if not (HOME / COMPLETE_MARK).exists():
            shutil.rmtree(HOME, ignore_errors=True)  # an interrupted attempt
            subprocess.run([sys.executable, "-m", "venv", HOME], check=True)
            argv = [HOME / "bin" / "pip", "install", "--quiet", *PACKAGES]
            fetch = subprocess.run(argv, capture_output=True, text=True, timeout=_FETCH_SECONDS)
            if fetch.returncode:
                pytest.skip(f"The clients could not be fetched: {fetch.stderr[-300:]}")
            (HOME / COMPLETE_MARK).touch()
    return HOME / "bin"
