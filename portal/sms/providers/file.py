"""Writes messages to a file instead of sending them."""

import json
import re
from collections.abc import Collection
from pathlib import Path
from uuid import UUID

from portal.core.installation import private_file
from portal.core.urls import is_public
from portal.invitations.links import short_id
from portal.settings import Settings
from portal.sms.outcomes import Reason, SmsStatus
from portal.sms.providers.base import AccountFailure, Provider, SendResult, Sms

_INVITATION_LINK = re.compile(r"/i/([\w-]{22})")


class FileProvider(Provider):
    def send(self, sms: Sms) -> SendResult:
        line = json.dumps({"to": sms.phone, "text": sms.text}, ensure_ascii=False)
        try:
            with private_file(sms_file(self.settings.data_dir)) as file:
                file.write(line + "\n")
        except OSError as error:
            raise AccountFailure(f"cannot write sms.jsonl: {error.strerror}") from None
        if sms_go_nowhere(self.settings):
            return SendResult(
                SmsStatus.FAILED, Reason.NO_PROVIDER, detail="only written to sms.jsonl"
            )
        return SendResult(SmsStatus.SENT)


def sms_go_nowhere(settings: Settings) -> bool:
    """Whether a public portal has no real provider. On one's own machine the file is the inbox."""
    return settings.sms_provider == "file" and is_public(settings.base_url)


def sms_file(data_dir: Path) -> Path:
    return data_dir / "sms.jsonl"


def written_sms(data_dir: Path) -> list[dict[str, str]]:
    """The messages in the file, oldest first."""
    with private_file(sms_file(data_dir)) as file:
        file.seek(0)
        return [json.loads(line) for line in file]


def erase_from_sms_file(
    data_dir: Path, phones: Collection[str], invitation_ids: Collection[UUID]
) -> None:
    """Deletes a person's lines: by the invitation if a line has its link, else by the number."""
    ids = {short_id(id_) for id_ in invitation_ids}

    def is_theirs(line: str) -> bool:
        link = _INVITATION_LINK.search(line)
        return link[1] in ids if link else any(f'"{phone}"' in line for phone in phones)

    if sms_file(data_dir).exists():
        with private_file(sms_file(data_dir)) as file:
            file.seek(0)
            kept = [line for line in file if not is_theirs(line)]
            file.truncate(0)
            file.writelines(kept)
