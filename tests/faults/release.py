"""The released commit's code, for a run to begin on."""

import shutil
import subprocess
import sys
from pathlib import Path

from tests.upgrades.files import FIRST

TODAY = Path(__file__).parents[2]
_LAUNCHER = "portal/core/embedded"


def export_release(folder):
    """Gives the folder, or None if this checkout lacks the commit."""
    archive = folder.with_suffix(".zip")
    export = ["git", "archive", "-o", archive, FIRST.commit]
    if not shutil.which("git") or subprocess.run(export, cwd=TODAY, capture_output=True).returncode:
        return None
    shutil.unpack_archive(archive, folder)
    # Its own launcher of PostgreSQL needs a package that is no longer installed.
    shutil.copytree(TODAY / _LAUNCHER, folder / _LAUNCHER, dirs_exist_ok=True)
    catalogue = ["babel.messages.frontend", "-q", "compile", "-d", "portal/translations"]
    subprocess.run([sys.executable, "-m", *catalogue], cwd=folder, check=True)
    return folder
