"""Writes messages to a file instead of sending them."""

import json
from pathlib import Path

from portal.core.installation import private_file


class FileProvider:
    def __init__(self, data_dir: Path) -> None:
        self.path = data_dir / "sms.jsonl"

    def send(self, to: str, text: str) -> None:
        with private_file(self.path) as file:
            file.write(json.dumps({"to": to, "text": text}, ensure_ascii=False) + "\n")

    def sent(self) -> list[dict[str, str]]:
        """Oldest first."""
        with private_file(self.path) as file:
            file.seek(0)
            return [json.loads(line) for line in file]
