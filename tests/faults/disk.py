"""A tmpfs for the data folder, so that filling it touches nothing else."""

import errno
import shutil
import subprocess
from contextlib import contextmanager, suppress

from tests.faults.patience import patiently

_MEGABYTE = 1024**2
_USUAL_BYTES = 4096 * _MEGABYTE  # a limit: it takes only the memory that its files need


class Disk:
    def __init__(self, path):
        self._path = path

    @contextmanager
    def full(self):
        """Shrinks it first, so that little is left to fill."""
        ballast = self._path / "ballast"
        patiently(lambda: self._resize(self._used() + 16 * _MEGABYTE), "the disk to shrink")
        try:
            _fill(ballast)
            yield
        finally:
            ballast.unlink()
            assert self._resize(_USUAL_BYTES)

    def _used(self):
        return shutil.disk_usage(self._path).used

    def _resize(self, size):
        return _mount("-o", f"remount,size={size}", self._path)


def _fill(path):
    with path.open("wb", buffering=0) as file:
        try:
            while True:
                file.write(bytes(_MEGABYTE))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise


def _mount(*arguments):
    with suppress(FileNotFoundError):
        return subprocess.run(["mount", *arguments], capture_output=True).returncode == 0
    return False


@contextmanager
def own_disk(path):
    """None where this user may not mount. Afterwards the files are in an ordinary folder."""
    path.mkdir(mode=0o700)
    if not _mount("-t", "tmpfs", "-o", f"size={_USUAL_BYTES},mode=700", "tmpfs", path):
        yield None
        return
    copy = path.with_suffix(".copy")
    try:
        yield Disk(path)
    finally:
        subprocess.run(["cp", "--archive", path, copy])
        subprocess.run(["umount", "--lazy", path], check=True)
        copy.replace(path)
