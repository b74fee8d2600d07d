import io
import logging
from contextlib import contextmanager, redirect_stderr

import structlog

from portal.core.telemetry.logs import configure_logs


@contextmanager
def captured_logs(level="info"):
    """Yields what the operator would see on standard error."""
    root = logging.getLogger()
    handlers, root_level, config = root.handlers[:], root.level, structlog.get_config()
    root.handlers.clear()  # or configuring would close pytest's own
    try:
        with redirect_stderr(io.StringIO()) as stream:
            configure_logs(level)
            yield stream
    finally:
        root.handlers[:] = handlers
        root.setLevel(root_level)
        structlog.configure(**config)
