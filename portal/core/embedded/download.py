"""A program that takes a channel, a package with its version, and a prefix, and installs it there.

Progress goes to standard error, and the cause of a failure to standard output.
"""

import asyncio
import os
import shutil
import sys
from pathlib import Path

import rattler

from portal.core.embedded.conda_prefix import COMPLETE_MARK

_REQUEST_SECONDS = 300  # for a whole file. Or a silent server would hold up every start


async def _install(channel: str, wanted: str, prefix: Path) -> None:
    if prefix.exists():  # an interrupted attempt
        shutil.rmtree(prefix)
    downloads = prefix / ".downloads"
    client = rattler.Client(timeout=_REQUEST_SECONDS)
    packages = await rattler.solve(
        [channel],
        [wanted],
        gateway=rattler.Gateway(downloads / "index", client=client, show_progress=True),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    megabytes = sum(package.size or 0 for package in packages) / 1e6
    sys.stderr.write(f"Downloading {len(packages)} packages, {megabytes:.0f} MB\n")
    # This refuses a package whose SHA-256 is not the one in the index.
    await rattler.install(
        packages, prefix, cache_dir=downloads / "packages", client=client, show_progress=True
    )
    shutil.rmtree(downloads)
    os.sync()  # or a power cut could keep the mark and lose the files
    (prefix / COMPLETE_MARK).touch()


if __name__ == "__main__":
    try:
        asyncio.run(_install(sys.argv[1], sys.argv[2], Path(sys.argv[3])))
    except Exception as error:  # rattler's errors have no base class of their own
        sys.stdout.write(str(error))
        sys.exit(1)
