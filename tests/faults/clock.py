"""The wall clock of the portal's processes. PostgreSQL, Kafka and the clients keep the true one."""

from contextlib import contextmanager
from pathlib import Path

# Past a reader's lease and the wait for an SMS's answer, but within the life of a sign-in code.
STEP_SECONDS = (35, 150)
ON_THE_PATH = Path(__file__).with_name("moved_clock")


class Clock:
    def __init__(self, folder):
        self.file = folder / "clock-shift"
        self._shift(0)

    @contextmanager
    def moved(self, seconds):
        self._shift(seconds)
        try:
            yield
        finally:
            self._shift(0)

    def _shift(self, seconds):
        draft = self.file.with_suffix(".new")
        draft.write_text(str(seconds))
        draft.replace(self.file)
