"""Writes messages to a file instead of sending them."""

import json
from pathlib import Path

from portal.core.installation import private_file
from portal.notifications.outcomes import SmsStatus
from portal.notifications.providers.base import AccountFailure, Provider, Report, Sms


class FileProvider(Provider):
    def send(self, sms: Sms) -> Report:
        line = json.dumps({"to": sms.phone, "text": sms.text}, ensure_ascii=False)
        try:
            with private_file(sms_file(self.settings.data_dir)) as file:
                file.write(line + "\n")
        except OSError as error:
            raise AccountFailure(f"cannot write sms.jsonl: {error.strerror}") from None
        return Report(SmsStatus.SENT)


def sms_file(data_dir: Path) -> Path:
    return data_dir / "sms.jsonl"


def written_sms(data_dir: Path) -> list[dict[str, str]]:
    """Oldest first."""
    with private_file(sms_file(data_dir)) as file:
        file.seek(0)
        return [json.loads(line) for line in file]
