"""What `record` keeps of each release."""

from pathlib import Path
from typing import NamedTuple

STORED = Path(__file__).with_name("stored")
SURFACE = STORED / "surface.json.gz"  # the latest release's


class Release(NamedTuple):
    name: str

    @property
    def commit(self):
        return (STORED / self.name / "commit").read_text().strip()

    @property
    def backup(self):
        return STORED / self.name / "backup.zip"

    @property
    def manifest(self):
        return STORED / self.name / "manifest.json"


RELEASES = (Release("afa92d5"), Release("2871712"))
FIRST, LATEST = RELEASES[0], RELEASES[-1]
