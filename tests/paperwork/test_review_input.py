"""Documents, answers and one's own download, under bad input and from old tabs."""

import io
import zipfile

import pytest

from portal.recovery.merging import merge_accounts
from tests.support.paperwork import (
    A_PDF,
    DOCUMENTS,
    EMAIL,
    INN,
    ask,
    join,
    publish,
    receipts_of,
    ticks,
)
from tests.support.staff import report_lost
from tests.support.team import MEMBERS, remove

PREVIEW, PUBLISH = "Предпросмотр", "Опубликовать"


@pytest.fixture
def form(agency, olga):
    return olga.open(f"{agency.url}/settings/documents/new")


@pytest.mark.parametrize("label", ["=1+1", "https://example.com", "<r>x</r>"])
def test_a_question_is_only_text_in_a_workbooks_heading(agency, owner, olga, label):
    ask(owner, EMAIL | {"label": label})

    book = zipfile.ZipFile(io.BytesIO(olga.http.get(f"{agency.url}/team.xlsx").data))

    sheet = book.read("xl/worksheets/sheet1.xml").decode()
    assert [tag for tag in ("<f>", "<hyperlink", "<r>x</r>") if tag in sheet] == []


def test_a_first_draft_left_behind_does_not_become_a_second_document(owner, form, travel):
    first = form.submit(PREVIEW, title="Правила", text="С опечаткой")
    travel(minutes=1)
    first.click("Изменить").submit(PREVIEW, text="Без неё").submit(PUBLISH)

    assert "вышла другая редакция" in first.submit(PUBLISH).text
    assert [each["text"] for each in owner.get(DOCUMENTS).json["items"]] == ["Без неё"]


def test_a_draft_from_a_replaced_version_is_refused_and_its_text_stays(agency, owner, olga):
    first = publish(owner)
    editing = olga.open(f"{agency.url}/settings/documents").click("Новая редакция: Согласие")
    draft = editing.submit(PREVIEW, text="Мой текст")
    publish(owner, first, text="Чужой текст")

    assert "вышла другая редакция" in draft.submit(PUBLISH).text
    assert "Мой второй" in editing.submit(PREVIEW, text="Мой второй").html.textarea.text
    assert [each["text"] for each in owner.get(DOCUMENTS).json["items"]] == ["Чужой текст"]


def test_editing_a_draft_that_was_cleaned_up_loses_nothing(world, agency, form, travel):
    editing = form.submit(PREVIEW, title="Правила", text="Начало").click("Изменить")
    travel(hours=25)
    world.work()

    again = editing.submit(PREVIEW, text="Начало и конец")

    assert "Начало и конец" in again.submit(PREVIEW).text


@pytest.mark.parametrize("text", ["a\0b", "я" * 100_001, " \u200b "], ids=["nul", "long", "blank"])
def test_a_bad_text_is_refused_at_its_box(form, text):
    refused = form.submit(PREVIEW, title="Правила", text=text)

    assert refused.status_code == 400
    assert refused.html.textarea["aria-invalid"]


def test_a_text_pasted_from_a_word_processor_is_taken(form):
    text = "1.\tПерс\u00adональные\u00a0данные\u200b\u2028Далее\x0b\x0c\uf0b7 пункт" + "я" * 99_000
    assert form.submit(PREVIEW, title="Правила", text=text).submit(PUBLISH).status_code == 200


@pytest.mark.parametrize("over", [1, 2**20])
def test_a_pdf_over_the_limit_is_told_the_limit(form, over):
    file = io.BytesIO(A_PDF.ljust(5 * 2**20 + over))
    assert "5 МБ" in form.submit(PREVIEW, title="Договор", pdf=(file, "a.pdf")).text


@pytest.mark.parametrize(
    ("kind", "answer"),
    [
        *(("Date", day) for day in ("31.02.2020", "01.02.03", "01/02/2020", "45000", "0000-01-01")),
        *(("TaxNumber", number) for number in ("500100732250", "5,00101E+11", "²" * 10)),
        *(("Text", text) for text in ("a\0b", "я" * 301)),
    ],
    ids=lambda value: repr(value[:12]),
)
def test_a_bad_answer_is_refused_by_its_key(world, agency, owner, kind, answer):
    anna, _ = world.user(), ask(owner, INN | {"type": kind})

    refused = world.api(anna).accept(world.invite(agency, anna.phone), json=ticks(inn=answer))

    assert [fault["field"] for fault in refused.json["errors"]] == ["answers.inn"]


def test_whoever_has_a_lost_phone_neither_reads_nor_gives_answers(world, agency, owner):
    anna, _ = world.user(), ask(owner, EMAIL)
    join(world, agency, anna, email="anna@example.com")
    report_lost(owner, anna, world.phone())
    finder, url = world.browser(anna), f"/account/documents/{agency.id}"

    assert "anna@example.com" not in finder.get(url).response.text
    assert "anna@example.com" not in finder.http.get("/account/data.json").text
    finder.post(url, {"answers.email": "finder@example.com"})

    assert owner.get(f"{MEMBERS}/{anna.id}").json["email"] == "anna@example.com"


def test_the_download_leaves_out_the_number_that_was_typed_by_mistake(world, agency, olga):
    anna, wrong = world.user(), world.phone()
    page = olga.open(f"{agency.url}/invitations/{world.invite(agency, wrong)}")
    fix = page.click("Исправить номер").submit("Продолжить", phoneNumber=anna.phone)
    fix.submit("Отправить приглашение")

    data = world.browser(anna).http.get("/account/data.json")

    assert [each["phoneNumber"] for each in data.json["invitations"]] == [anna.phone]
    assert wrong not in data.text


def test_a_former_members_receipt_is_still_found_after_their_accounts_merge(world, agency, owner):
    anna, consent = world.user(), publish(owner)
    join(world, agency, anna, consent)
    remove(owner, anna)
    kept = world.user()

    with world.transaction():
        merge_accounts(kept.id, anna.id)

    assert [each["versionId"] for each in receipts_of(owner, anna)] == [consent["versionId"]]
