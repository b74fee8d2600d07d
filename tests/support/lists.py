"""Lists of people as a manager would hand them over."""

from io import BytesIO

import xlsxwriter

from portal.lists.parsing.reading import read_list


def as_csv(*rows, encoding="utf-8"):
    return "\r\n".join(";".join(row) for row in rows).encode(encoding)


def as_xlsx(*rows):
    file = BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return file.getvalue()


def paste(client, company, *lines):
    return client.get(f"{company.url}/import").submit("Продолжить", text="\n".join(lines))


def upload(client, company, data, name="агенты.csv"):
    return client.get(f"{company.url}/import").submit("Продолжить", file=(BytesIO(data), name))


def invited(world):
    """Each invitation's phone and name."""
    sql = "SELECT phone_number, invitee_name FROM identity.company_invitations ORDER BY 1, 2"
    return [tuple(row) for row in world.rows(sql)]


def lines_in(source):
    return read_list(source).lines
