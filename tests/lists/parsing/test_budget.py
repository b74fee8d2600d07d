"""Every format has the same budget, and only a few files are read at once."""

import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from uuid import uuid4

import pytest

from portal.core.errors import InvalidInput
from portal.core.sandbox import running
from portal.core.sandbox.running import ReadersBusy
from portal.lists.parsing import budget
from portal.lists.parsing.errors import FileTooLarge
from portal.lists.parsing.formats.sheets import MAX_FILLED_CELLS
from portal.lists.parsing.lines import MAX_ROWS
from portal.lists.parsing.reading import read_list

pytestmark = pytest.mark.slow

LONG_LIST = "Анна 89120000101" + "\n" * budget.SHORT_TEXT


@pytest.fixture
def reading_for(monkeypatch):
    """Holds a reader for each of these companies."""
    monkeypatch.setattr(running, "WAIT_SECONDS", 0)

    @contextmanager
    def reading_for(*companies):
        all_began, may_end = threading.Barrier(len(companies) + 1), threading.Event()

        def unpack(*_):
            all_began.wait(30)
            may_end.wait(30)
            return b"[]"

        with ThreadPoolExecutor(len(companies)) as pool:
            try:
                with monkeypatch.context() as patch:
                    patch.setattr(running, "_unpack", unpack)
                    for company in companies:
                        pool.submit(budget.sheets_in, b"", ".xlsx", company)
                    all_began.wait(30)
                yield
            finally:
                may_end.set()

    return reading_for


def test_with_every_reader_taken_the_answer_is_busy(reading_for, xlsx):
    with reading_for(*(uuid4() for _ in range(running.READERS_AT_ONCE))):
        for source in (xlsx(List=[["89120000101"]]), LONG_LIST):
            with pytest.raises(ReadersBusy) as caught:
                read_list(source, uuid4())
            assert "busy" in caught.value.title
        assert read_list("Анна 89120000101", uuid4()).lines  # short text needs none
    assert read_list(LONG_LIST, uuid4()).lines


def test_a_company_holds_one_reader(reading_for):
    company = uuid4()
    with reading_for(company):
        with pytest.raises(ReadersBusy):
            read_list(LONG_LIST, company)
        assert read_list(LONG_LIST, uuid4()).lines


def test_a_refused_file_gives_its_reader_back(sample):
    company = uuid4()
    with pytest.raises(InvalidInput):
        read_list(sample("workbook.xlsx")[:900], company)
    assert read_list(LONG_LIST, company).lines


@pytest.mark.parametrize(
    ("ending", "refusal"),
    [(signal.SIGXCPU, FileTooLarge), (signal.SIGKILL, ReadersBusy), (None, ReadersBusy)],
)
def test_the_file_is_blamed_only_for_what_it_spent(monkeypatch, ending, refusal):
    def run(command, timeout, **_):
        if ending is None:
            raise subprocess.TimeoutExpired(command, timeout)
        return subprocess.CompletedProcess(command, -ending)

    monkeypatch.setattr(subprocess, "run", run)
    with pytest.raises(refusal):
        read_list(LONG_LIST)


@pytest.mark.parametrize("text", ["Анна 89120000101", "Имя;Телефон\nАнна;89120000101"])
def test_the_search_for_people_stops_when_its_time_is_spent(monkeypatch, people, text):
    monkeypatch.setattr(budget, "MAX_SEARCH_SECONDS", -1)
    with pytest.raises(InvalidInput) as caught:
        people(text)
    assert "too much text" in caught.value.faults[0].message


def test_many_wide_sheets_share_one_budget(xlsx):
    cells = {f"{column}{row}": 1 for column in ("A", "IV") for row in range(1, 131)}
    with pytest.raises(FileTooLarge):
        read_list(xlsx(**{f"S{number}": cells for number in range(100)}))


def test_a_long_and_wide_table_keeps_the_columns_that_matter(people):
    rows = [f"{'x;' * 164}Анна;8912{number:07}\n" for number in range(2000)]
    text = f"{'Поле;' * 164}Имя;Телефон\n{''.join(rows)}"
    kept = sum(bool(cell) for line in read_list(text).lines for cell in line.cells)
    assert kept <= MAX_FILLED_CELLS
    assert people(text) == [("Анна", f"8912{number:07}") for number in range(2000)]


@pytest.mark.parametrize(
    ("piece", "times", "cause"),
    [
        ('-";"-\n', 200_000, "empty"),
        ("89120000101, ", MAX_ROWS + 1, "more than 10000 people"),
        ("BEGIN:VCARD\nTEL:89120000101\n", MAX_ROWS + 1, "more than 10000 people"),
        ("Anna 89120000101 ", 40_000, "too much text"),
    ],
)
def test_too_much_of_anything_is_refused_with_the_cause(piece, times, cause):
    with pytest.raises(InvalidInput) as caught:
        read_list(piece * times)
    assert cause in caught.value.faults[0].message
