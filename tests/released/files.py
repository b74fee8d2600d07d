"""What `record` keeps of the release."""

from pathlib import Path

STORED = Path(__file__).with_name("stored")
COMMIT = STORED / "commit"
SURFACE = STORED / "surface.json.gz"
BACKUP = STORED / "backup.zip"
MANIFEST = STORED / "manifest.json"
