"""A list of people as each source saves it. A person is "Surname Name" and a Russian E.164."""

import csv
import io
from binascii import b2a_qp
from collections.abc import Callable, Iterable, Sequence
from html import escape

import xlsxwriter

People = Sequence[tuple[str, str]]
Rows = Iterable[Sequence[str]]

LANDLINE = "+7 495 123-45-67"


def spaced(phone: str) -> str:
    return f"+7 {phone[2:5]} {phone[5:8]}-{phone[8:10]}-{phone[10:]}"


def delimited(rows: Rows, delimiter: str = ",", encoding: str = "utf-8") -> bytes:
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows(rows)
    return file.getvalue().encode(encoding)


def workbook(rows: Rows) -> bytes:
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return file.getvalue()


def html_table(rows: Rows) -> bytes:
    lines = ("<tr>" + "".join(f"<td>{escape(text)}</td>" for text in row) + "</tr>" for row in rows)
    top = '<meta http-equiv="Content-type" content="text/html;charset=UTF-8" /><table border="1">'
    return "\n".join([top, *lines, "</table>"]).encode()


def spreadsheet_ml(rows: Rows) -> bytes:
    cell = '<Cell><Data ss:Type="String">{}</Data></Cell>'
    lines = (
        "<Row>" + "".join(cell.format(escape(text)) for text in row) + "</Row>" for row in rows
    )
    space = "urn:schemas-microsoft-com:office:spreadsheet"
    top = f'<?xml version="1.0"?><Workbook xmlns="{space}" xmlns:ss="{space}">'
    sheet = '<Worksheet ss:Name="Лист1"><Table>'
    return "\n".join([top, sheet, *lines, "</Table></Worksheet></Workbook>"]).encode()


def _parts(name: str) -> tuple[str, str]:
    surname, _, first = name.partition(" ")
    return surname, first


def _two_phones(position: int, phone: str) -> list[str]:
    """The mobile is in a different column from row to row."""
    return [[phone, ""], [LANDLINE, phone], ["", phone]][position % 3]


def _plain(people: People) -> Rows:
    return [("ФИО", "Телефон"), *((name, spaced(phone)) for name, phone in people)]


def _google_old(people: People) -> bytes:
    rows = [["Name", "Given Name", "Family Name", "Phone 1 - Type", "Phone 1 - Value"]]
    for name, phone in people:
        surname, first = _parts(name)
        rows.append([f"{first} {surname}", first, surname, "Mobile", f"{phone} ::: {LANDLINE}"])
    return delimited(rows)


def _google(people: People) -> bytes:
    rows = [["First Name", "Last Name", "Labels", "Phone 1 - Value", "Phone 2 - Value"]]
    for position, (name, phone) in enumerate(people):
        rows.append([*_parts(name)[::-1], "* myContacts", *_two_phones(position, spaced(phone))])
    return delimited(rows)


def _amocrm(people: People) -> bytes:
    rows = [["ID", "Наименование", "Ответственный", "Рабочий телефон", "Мобильный телефон"]]
    for position, (name, phone) in enumerate(people):
        rows.append([str(40_000_000 + position), name, "Ольга Ли", *_two_phones(position, phone)])
    return workbook(rows)


def _bitrix(people: People) -> bytes:
    rows = [["ID", "Имя", "Фамилия", "Рабочий телефон", "Мобильный телефон", "Ответственный"]]
    for position, (name, phone) in enumerate(people):
        rows.append([str(position), *_parts(name)[::-1], *_two_phones(position, phone), "Ольга Ли"])
    return html_table(rows)


def _lead_form(people: People) -> bytes:
    rows = [["id", "ad_name", "form_name", "full_name", "phone_number"]]
    for position, (name, phone) in enumerate(people):
        rows.append(
            [f"l:{8_800_000_000_000_000 + position}", "Весна", "Заявка", name, f"p:{phone}"]
        )
    return delimited(rows, "\t", "utf-16")


def _android_card(name: str, phone: str) -> str:
    parts = b2a_qp(f"{';'.join(_parts(name))};;;".encode()).decode()
    return f"VERSION:2.1\nN;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:{parts}\nTEL;CELL:{phone}"


def _iphone_card(name: str, phone: str) -> str:
    surname, first = _parts(name)
    return (
        f"VERSION:3.0\nN:{surname};{first};;;\nFN:{first} {surname}\n"
        f"item1.TEL;type=pref:{spaced(phone)}\nitem1.X-ABLabel:Личный"
    )


def _cards(card: Callable[[str, str], str]) -> Callable[[People], bytes]:
    def write(people: People) -> bytes:
        text = "".join(f"BEGIN:VCARD\n{card(*person)}\nEND:VCARD\n" for person in people)
        return text.replace("\n", "\r\n").encode()

    return write


def _text(template: str) -> Callable[[People], bytes]:
    def write(people: People) -> bytes:
        said = (template.format(name=name, phone=spaced(phone)) for name, phone in people)
        return "".join(said).encode()

    return write


FORMATS: dict[str, Callable[[People], bytes]] = {
    "csv": lambda people: delimited(_plain(people)),
    "excel-csv": lambda people: delimited(_plain(people), ";", "cp1251"),
    "xlsx": lambda people: workbook(_plain(people)),
    "google-old": _google_old,
    "google": _google,
    "amocrm": _amocrm,
    "html": _bitrix,
    "spreadsheetml": lambda people: spreadsheet_ml(_plain(people)),
    "lead-form": _lead_form,
    "vcard-2.1": _cards(_android_card),
    "vcard-3.0": _cards(_iphone_card),
    "text": _text("{name} {phone}\n"),
    "names-above": _text("{name}\n{phone}\n"),
    "one-line": _text("{name}, {phone}, "),
    "whatsapp": _text("14.09.2026, 09:41 - +7 916 555-00-00: {name} {phone}\n"),
    "telegram": _text("Ольга Ли, [14.09.2026 09:41]\n{name} {phone}\n\n"),
}
