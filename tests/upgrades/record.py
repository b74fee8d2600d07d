"""Runs `surface` or `seed` on the latest release's own code, and stores what it writes.

python -m tests.upgrades.record surface
"""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from tests.upgrades.files import LATEST, STORED

HERE = Path(__file__).parent


@click.command()
@click.argument("script", type=click.Choice(["surface", "seed"]))
def record(script):
    with TemporaryDirectory() as folder:
        release = _export(LATEST.commit, Path(folder))
        scripts = shutil.copytree(HERE, release / "tests/upgrades", dirs_exist_ok=True)
        # `python -m` looks in the working folder first, so `portal` is the release's.
        for module in (
            ["babel.messages.frontend", "-q", "compile", "-d", "portal/translations"],
            [f"tests.upgrades.{script}"],
        ):
            subprocess.run([sys.executable, "-m", *module], cwd=release, check=True)
        shutil.copytree(scripts / STORED.name, STORED, dirs_exist_ok=True)


def _export(commit, folder):
    archive = folder / "release.zip"
    if subprocess.run(["git", "archive", "-o", archive, commit], cwd=HERE.parents[1]).returncode:
        raise click.ClickException(f"this clone lacks {commit}: run `git fetch --unshallow`")
    shutil.unpack_archive(archive, folder / "release")
    return folder / "release"


if __name__ == "__main__":
    record()
