"""Tells what a file is by its content, since names lie: many an ".xls" is text."""

import io
import re
import zipfile

from portal.lists.parsing import errors
from portal.lists.parsing.formats.delimiters import delimited_suffix

_ZIP = b"PK\x03\x04"
_OFFICE_CONTAINER = b"\xd0\xcf\x11\xe0"
_DOCUMENT_OR_PICTURE = re.compile(
    rb"%PDF|\{\\rtf|\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF|II\*\0|MM\0\*|\0...ftyp", re.S
)
_ARCHIVE = re.compile(rb"Rar!|7z\xbc|\x1f\x8b")
_JSON = re.compile(r'^[ \t\[]*\{\s*"[^"\n]{1,60}"\s*:', re.M)
_MARKUP = re.compile(
    r"<(?:!--|(?:\?xml|!doctype|html|head|meta|style|body|div|table|workbook)\b|.*?<t[dh]\b)",
    re.I | re.S,
)
_SPREADSHEET_ML = re.compile(r"<(?:\w+:)?Workbook\b")
_CARD = re.compile(r"^[ \t]*BEGIN:VCARD\b", re.I | re.M)
_TOP_CHARACTERS = 2000


def workbook_suffix(data: bytes) -> str | None:
    """A workbook's kind, or None for what may be text. Refuses what is known to be neither."""
    if data.startswith(_ZIP):
        return _zipped_suffix(data)
    if data.startswith(_OFFICE_CONTAINER):
        return _contained_suffix(data)
    if _DOCUMENT_OR_PICTURE.match(data):
        raise errors.not_a_list()
    if _ARCHIVE.match(data):
        raise errors.archive()
    return None


def text_suffix(text: str) -> str:
    top = text.lstrip("\ufeff \t\r\n")[:_TOP_CHARACTERS].replace("\r", "\n")
    if _MARKUP.match(top):
        return ".xml" if _SPREADSHEET_ML.search(top) else ".html"
    if _JSON.search(top):  # its ids and times would pass for phones
        raise errors.json_export()
    return ".vcf" if _CARD.search(top) else delimited_suffix(text)


def _zipped_suffix(data: bytes) -> str:
    """A zipped workbook's kind, by the names of its parts, so that nothing is unpacked here."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            parts = {name.lower().replace("\\", "/") for name in archive.namelist()}
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise errors.damaged() from None
    if b"opendocument.text" in data[:100]:
        raise errors.not_a_list()
    for part, suffix in [
        ("xl/workbook.bin", ".xlsb"),
        ("xl/workbook.xml", ".xlsx"),
        ("content.xml", ".ods"),
    ]:
        if part in parts:
            return suffix
    if any(part.endswith((".iwa", "index.zip")) for part in parts):
        raise errors.apple_numbers()
    is_a_document = any(part.startswith(("word/", "ppt/")) for part in parts)
    raise errors.not_a_list() if is_a_document else errors.archive()


def _contained_suffix(data: bytes) -> str:
    def has_part(name: str) -> bool:
        return f"{name}\0".encode("utf-16-le") in data

    if has_part("EncryptedPackage"):
        raise errors.password_protected()
    if has_part("WordDocument") or has_part("PowerPoint Document"):
        raise errors.not_a_list()
    return ".xls"
