"""Why a file was not read. Each message names the cause and what to do."""

from collections.abc import Callable

from portal.core.errors import InvalidInput, Refusal
from portal.core.i18n import N_, gettext
from portal.core.sandbox.limits import Failure
from portal.lists.parsing.lines import MAX_COLUMNS, MAX_FILE_BYTES, MAX_ROWS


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


def refusal_for(failure: Failure) -> Refusal:
    refusals: dict[Failure, Callable[[], Refusal]] = {
        Failure.DAMAGED: damaged,
        Failure.PASSWORD: password_protected,
        Failure.TOO_LARGE: WorkbookTooLarge,
        Failure.NO_TABLE: web_page,
        Failure.TOO_MANY_ROWS: too_many_rows,
    }
    return refusals[failure]()


def too_much_text() -> InvalidInput:
    return _refusal(gettext("This is too much text to search for people. Copy only the list"))


def nobody() -> InvalidInput:
    return _refusal(gettext("Nobody's phone is given here. A message's sender is not invited"))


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
            "Upload XLSX, XLS, ODS, CSV, TXT or VCF, or copy the list and paste it as text"
        )
    )


def archive() -> InvalidInput:
    return _refusal(
        gettext(
            "This is an archive, not a table. Unpack it and upload the list that is inside. "
            "In a chat exported from WhatsApp, that is the TXT file"
        )
    )


def apple_numbers() -> InvalidInput:
    return _refusal(
        gettext(
            "This is a file of Apple Numbers or Pages. In Numbers, choose File → Export To → Excel "
            "and upload that file, or copy the list and paste it as text"
        )
    )


def json_export() -> InvalidInput:
    return _refusal(
        gettext(
            "This is JSON, such as Telegram's export, and not a table. For a chat, select the "
            "messages, copy them and paste them as text. For contacts, export them from the "
            "phone's address book as VCF"
        )
    )


def web_page() -> InvalidInput:
    return _refusal(
        gettext("This is a web page or XML with no table in it. Copy the list and paste it as text")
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
