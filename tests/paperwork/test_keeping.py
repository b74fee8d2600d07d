"""Receipts and documents in the company's download, and after a person's whole erasure."""

import hashlib
import io
import json
import zipfile

import pytest

from portal.retention.erasure import erase_person
from tests.support.databases import contents
from tests.support.paperwork import (
    A_PDF,
    A_TAX_NUMBER,
    CONSENT,
    EMAIL,
    INN,
    ask,
    join,
    publish,
    publish_a_pdf,
    receipts_of,
)

pytestmark = pytest.mark.slow


def test_the_download_proves_each_receipt_by_itself(world, agency, owner, olga):
    anna, other = world.user(name="Анна"), world.company()
    text, pdf, _ = publish(owner), publish_a_pdf(world, agency), ask(owner, INN)
    join(world, agency, anna, text, pdf, inn=A_TAX_NUMBER)
    join(world, other, anna, publish(world.owner_api(other), text="Чужой текст"))
    publish(owner, text, text="Другой текст")
    olga.open(f"{agency.url}/settings/documents/new").submit(
        "Предпросмотр", title="Черновик", text="Не опубликован"
    )

    archive = zipfile.ZipFile(io.BytesIO(olga.http.get(f"{agency.url}/settings/data.zip").data))

    def rows(name):
        return [json.loads(line) for line in archive.read(f"{name}.jsonl").splitlines()]

    files = {
        name.removeprefix("documents/").partition(".")[0]: archive.read(name)
        for name in archive.namelist()
        if name.startswith("documents/")
    }
    assert {*files.values()} == {A_PDF, CONSENT["text"].encode(), "Другой текст".encode()}
    assert {row["id"] for row in rows("documents")} == files.keys()
    receipts = rows("receipts")
    assert sorted(r["versionId"] for r in receipts) == sorted(v["versionId"] for v in (text, pdf))
    for receipt in receipts:
        assert receipt["sha256"] == hashlib.sha256(files[receipt["versionId"]]).hexdigest()
        assert (receipt["name"], receipt["phoneNumber"]) == ("Анна", anna.phone)
    assert [row["label"] for row in rows("questions")] == ["ИНН"]
    assert {"inn": A_TAX_NUMBER} in [row["answers"] for row in rows("members")]


def test_a_whole_erasure_leaves_each_receipt_with_no_person_in_it(world, agency, owner, olga):
    form = world.browser(world.operator()).open("/operator/documents/new")
    form.submit("Предпросмотр", title="Политика", text="Текст").submit("Опубликовать")
    anna, version = world.user(name="Аглая"), publish(owner)
    ask(owner, INN, EMAIL)
    join(world, agency, anna, version, inn=A_TAX_NUMBER, email="mail@example.com")
    asked = world.browser(anna).open("/account/documents/portal")
    asked.submit("Сохранить", acceptedVersionIds=asked.value("acceptedVersionIds"))
    (receipt,) = receipts_of(owner, anna)

    with world.transaction():
        erase_person(anna.phone)

    people = world.rows("SELECT user_id, name, phone_number, address FROM identity.receipts")
    assert people == [(None,) * 4] * 2
    stored = str(contents(world.settings.database_url))
    assert [
        trace for trace in ("Аглая", anna.phone, A_TAX_NUMBER, "mail@") if trace in stored
    ] == []
    page = olga.open(f"{agency.url}/agreements/receipts/{receipt['receiptId']}")
    assert version["sha256"] in page.text
    naming = [e for e in world.events() if receipt["receiptId"] in json.dumps(e.payload)]
    assert [e.payload["sha256"] for e in naming] == [version["sha256"]]
