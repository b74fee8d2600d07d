"""From an owner's sample consent to a member's withdrawal, through the pages."""

import hashlib
import io
import re
import zipfile

import pytest

from portal.invitations.links import short_id
from tests.support.paperwork import A_PDF, A_TAX_NUMBER, DOCUMENTS, INN, ask, join, publish

ACCEPT = "Принять приглашение"


def test_the_sample_consent_cannot_be_published_unread(world, agency, olga):
    form = olga.open(f"{agency.url}/settings/documents").click("Начать с образца согласия")
    assert "не юридическая консультация" in form.text

    preview = form.submit("Предпросмотр")
    assert "Опубликовать" not in preview.all("button")
    filled = re.sub(r"\[.*?\]", "—", form.html.textarea.text)
    preview.click("Изменить").submit("Предпросмотр", text=filled).double_tap("Опубликовать")

    (version,) = world.owner_api(agency).get(DOCUMENTS).json["items"]
    assert (version["text"], version["required"]) == (filled.strip(), True)


def test_a_pdf_is_kept_as_it_came_and_only_downloads(world, agency, olga):
    form = olga.open(f"{agency.url}/settings/documents/new")
    refused = form.submit("Предпросмотр", title="Договор", pdf=(io.BytesIO(b"<html>"), "a.pdf"))
    assert "Это не PDF" in refused.text

    refused.submit("Предпросмотр", pdf=(io.BytesIO(A_PDF), "a.pdf")).submit("Опубликовать")

    (version,) = world.owner_api(agency).get(DOCUMENTS).json["items"]
    served = world.app.test_client().get(version["url"])
    assert (served.data, version["sha256"]) == (A_PDF, hashlib.sha256(A_PDF).hexdigest())
    assert served.headers["Content-Disposition"].startswith("attachment")
    assert served.headers["Content-Security-Policy"].startswith("sandbox")
    archive = zipfile.ZipFile(io.BytesIO(olga.http.get(f"{agency.url}/settings/data.zip").data))
    assert archive.read(f"documents/{version['versionId']}.pdf") == A_PDF


def test_a_document_that_changes_is_shown_again_and_the_answers_stay(world, agency):
    api, anna = world.owner_api(agency), world.user()
    first, _ = publish(api), ask(api, INN)
    page = world.browser(anna).open(f"/i/{short_id(world.invite(agency, anna.phone))}")
    assert "<b>Пункт 2</b>" in page.text
    second = publish(api, first, text="Другой текст")

    typed = {"name": "Анна Соколова", "answers.inn": A_TAX_NUMBER}
    again = page.submit(ACCEPT, acceptedVersionIds=first["versionId"], **typed)
    assert "Другой текст" in again.text
    assert not again.html.select("[checked]")
    again.submit(ACCEPT, acceptedVersionIds=second["versionId"])

    receipt = again.client.open("/account/documents").click("Подтверждение: Согласие")
    assert all(part in receipt.text for part in ("Анна Соколова", second["sha256"], "127.0.0.1"))


@pytest.mark.slow
def test_members_are_asked_about_a_new_version_and_can_be_reminded(world, agency, olga, midday):
    api, anna = world.owner_api(agency), world.user(name="Анна")
    first = publish(api)
    join(world, agency, anna, first)
    assert "есть для вас документ" not in world.browser(anna).open("/me").text
    second = publish(api, first, text="Другой текст")

    team = olga.open(f"{agency.url}/team").click("Кто принял документы")
    assert "Редакция 1, а не 2" in team.text
    team.click("Напомнить по SMS").submit("Отправить SMS")
    assert "ждут документы" in world.sms(anna.phone)[-1]

    asked = world.browser(anna).open("/me").click("Открыть")
    asked.submit("Сохранить", acceptedVersionIds=second["versionId"])
    assert "есть для вас документ" not in asked.client.open("/me").text


def test_a_withdrawal_shows_on_overview_and_in_activity(world, agency, olga):
    anna = world.user(name="Анна")
    join(world, agency, anna, publish(world.owner_api(agency)))

    world.browser(anna).open("/account/documents").click("Отозвать: Согласие").submit(
        "Отозвать согласие"
    )

    assert "Отозвано" in olga.open(agency.url).click("1 человек отозвал согласие").text
    assert "Согласие отозвано Анна Согласие" in olga.open(f"{agency.url}/activity").text


def test_answers_are_asked_corrected_shown_and_downloaded(world, agency, olga):
    anna = world.user(name="Анна")
    form = olga.open(f"{agency.url}/settings/questions").click("Добавить вопрос")
    form.submit("Сохранить", label="Район", type="Choice", options="Центр\r\nСевер")
    join(world, agency, anna, question="центр")

    own = world.browser(anna)
    own.open(f"/account/documents/{agency.id}").submit("Сохранить", **{"answers.question": "Север"})

    assert "Район Север" in olga.open(f"{agency.url}/team/{anna.id}").text
    assert "Север" in olga.http.get(f"{agency.url}/team.csv").text
    (membership,) = own.http.get("/account/data.json").json["memberships"]
    assert membership["answers"] == [{"question": "Район", "answer": "Север"}]


def test_the_portals_policy_is_asked_for_and_stops_nobody(world, agency):
    form = world.browser(world.operator()).open("/operator/documents").click("Добавить документ")
    form.submit("Предпросмотр", title="Политика", text="Текст").submit("Опубликовать")
    anna = world.user(name="Анна")

    page = world.browser(anna).open(f"/i/{short_id(world.invite(agency, anna.phone))}")
    assert "Политика" in page.text
    page.submit(ACCEPT)

    asked = page.client.open("/me").click("Открыть")
    done = asked.submit("Сохранить", acceptedVersionIds=asked.value("acceptedVersionIds"))
    assert "оператор" in done.click("Подтверждение: Политика").text
