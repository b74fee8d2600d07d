"""Checks that a file is a whole PDF. The portal never opens one: it only keeps its bytes."""

import re

from portal.core.errors import InvalidInput
from portal.core.i18n import gettext

MAX_MEGABYTES = 5

_HEADER = re.compile(rb"%PDF-\d\.\d")
_TRAILER = re.compile(rb"startxref\s+\d+\s+%%EOF")
_SLACK = 1024  # of bytes before the header and after the trailer, which readers pass over


def too_large() -> str:
    return gettext(
        "The file is over %(size)d MB. Save it with smaller pictures", size=MAX_MEGABYTES
    )


def require_a_pdf(file: bytes) -> None:
    if len(file) > MAX_MEGABYTES * 2**20:
        fault = too_large()
    elif not _HEADER.search(file[:_SLACK]):
        fault = gettext("This is not a PDF. Save the document as PDF, or paste its text")
    elif not _TRAILER.search(file.rstrip(b"\0 \r\n")[-2 * _SLACK :]):
        fault = gettext("This PDF is cut short or damaged. Save it again")
    else:
        return
    raise InvalidInput.at("pdf", fault)
