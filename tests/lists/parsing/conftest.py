import io
from pathlib import Path

import pytest
import xlsxwriter
from flask_babel import force_locale

from portal.lists.parsing.reading import read_list
from portal.lists.parsing.tables.columns import people_in


@pytest.fixture(autouse=True)
def in_english(world):
    with world.app.app_context(), force_locale("en"):
        yield


@pytest.fixture
def sample():
    return lambda name: (Path(__file__).with_name("samples") / name).read_bytes()


@pytest.fixture
def people():
    """The names and written phones in a file or in pasted text."""

    def people(source):
        return [(one.name, one.written_phone) for one in people_in(*read_list(source))]

    return people


@pytest.fixture
def xlsx():
    """Each keyword is a sheet: its rows, or its values by cell, like {"B2": 1}."""

    def xlsx(**sheets):
        file = io.BytesIO()
        with xlsxwriter.Workbook(file) as workbook:
            for name, content in sheets.items():
                sheet = workbook.add_worksheet(name)
                if isinstance(content, dict):
                    for cell, value in content.items():
                        sheet.write(cell, value)
                else:
                    for number, row in enumerate(content):
                        sheet.write_row(number, 0, row)
        return file.getvalue()

    return xlsx
