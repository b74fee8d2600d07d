import logging
import signal
import sys
from subprocess import CompletedProcess

import pytest
import structlog

from portal.cli.main import main


@pytest.fixture
def portal(capfd, monkeypatch):
    """Runs a command in this process, which saves the seconds that a new one spends on imports."""

    def run(*arguments, **settings):
        capfd.readouterr()
        with monkeypatch.context() as patch:
            patch.setattr(sys, "argv", ["portal", *map(str, arguments)])
            patch.setattr(logging.root, "handlers", [])
            for name, value in settings.items():
                patch.setenv(f"PORTAL_{name.upper()}", str(value))
            on_sigterm, log_config = signal.getsignal(signal.SIGTERM), structlog.get_config()
            try:
                with pytest.raises(SystemExit) as exit_:
                    main()
            finally:
                signal.signal(signal.SIGTERM, on_sigterm)
                structlog.configure(**log_config)
        return CompletedProcess(arguments, exit_.value.code or 0, *capfd.readouterr())

    return run
