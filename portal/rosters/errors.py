"""Why a file was not read. Each message names the cause and what to do."""

from portal.core.errors import InvalidInput, Refusal
from portal.core.i18n import N_, gettext
from portal.rosters.lines import MAX_COLUMNS, MAX_FILE_BYTES, MAX_ROWS


class FileTooLarge(Refusal):
    code = "PAYLOAD_TOO_LARGE"
    status = 413
    message = N_("The list is larger than %(size)s MB. Split it, or remove unneeded columns")

    @property
    def title(self) -> str:
        return gettext(self.message, size=MAX_FILE_BYTES // 1024**2)


class WorkbookTooLarge(FileTooLarge):
    message = N_(
        "The workbook holds too much data, or has cells far outside the list. "
        "Copy the names and phones into a new workbook"
    )

    @property
    def title(self) -> str:
        return gettext(self.message)


def empty() -> InvalidInput:
    return _refusal(gettext("The list is empty. Add people, one on each row"))


def too_many_rows() -> InvalidInput:
    return _refusal(
        gettext("The list has more than %(limit)s people. Split it into parts", limit=MAX_ROWS)
    )


def too_many_columns(row: int) -> InvalidInput:
    return _refusal(
        gettext(
            "Row %(row)s has more than %(limit)s columns. Put each person on a row of their own",
            row=row,
            limit=MAX_COLUMNS,
        )
    )


def not_a_list() -> InvalidInput:
    return _refusal(
        gettext(
            "This is a document, a picture or another file that is not a table. "
            "Upload XLSX, XLS, ODS, CSV or TXT, or copy the list and paste it as text"
        )
    )


def web_page() -> InvalidInput:
    return _refusal(
        gettext("This file is a web page or XML. Open it in a spreadsheet and save it as XLSX")
    )


def damaged() -> InvalidInput:
    return _refusal(
        gettext("The workbook is damaged. Open it in a spreadsheet and save it again as XLSX")
    )


def password_protected() -> InvalidInput:
    return _refusal(gettext("The file is protected by a password. Save a copy without one"))


def several_sheets(names: list[str]) -> InvalidInput:
    return _refusal(
        gettext(
            "There are phones on several sheets: %(sheets)s. "
            "Gather the people on one sheet, or copy one sheet into a new workbook",
            sheets=", ".join(names),
        )
    )


def _refusal(message: str) -> InvalidInput:
    return InvalidInput.at("file", message)
