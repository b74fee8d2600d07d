"""File locks. The kernel drops one when the last process that has it open ends, however it ends."""

import fcntl
from pathlib import Path
from typing import BinaryIO


def acquire(path: Path, *, shared: bool = False) -> BinaryIO:
    """Wait for the lock. Closing the returned file gives it up."""
    file = path.open("a+b")
    try:
        fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
    except BaseException:
        file.close()
        raise
    return file


def would_wait(path: Path, *, shared: bool = False) -> bool:
    """Whether `acquire` would have to wait. Creates nothing."""
    try:
        with path.open("rb") as file:
            fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
