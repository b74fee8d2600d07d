"""Documents, questions and receipts, made through the API."""

import io

DOCUMENTS, QUESTIONS = "/companies/my/documents", "/companies/my/questions"
ERASURES, MY_RECEIPTS = "/companies/my/erasures", "/me/receipts"
CONSENT = {"title": "Согласие", "kind": "Consent", "text": "Я согласна.\n\n<b>Пункт 2</b>"}
INN = {"key": "inn", "label": "ИНН", "type": "TaxNumber", "required": True}
EMAIL = {"key": "email", "label": "Почта", "type": "Email", "required": False}
A_TAX_NUMBER = "500100732259"
A_PDF = b"%PDF-1.4\n%\xe2\xff\0\r\n1 0 obj<</Type/Catalog>>endobj\nstartxref\n0\n%%EOF\n"


def publish(api, earlier=None, **fields):
    """A new document, or the next version of an earlier one."""
    method, path = (
        ("PUT", f"{DOCUMENTS}/{earlier['documentId']}") if earlier else ("POST", DOCUMENTS)
    )
    response = api.call(method, path, CONSENT | fields)
    assert response.status_code == (200 if earlier else 201), response.json
    return response.json


def ask(api, *questions):
    response = api.call("PUT", QUESTIONS, {"items": list(questions)})
    assert response.status_code == 200, response.json
    return response.json["items"]


def ticks(*versions, **answers):
    return {"acceptedVersionIds": [each["versionId"] for each in versions], "answers": answers}


def join(world, company, person, *versions, **answers):
    invitation_id = world.invite(company, person.phone)
    response = world.api(person).accept(invitation_id, json=ticks(*versions, **answers))
    assert response.status_code == 200, response.json


def receipts_of(api, person):
    return api.get(f"/companies/my/members/{person.id}/receipts").json["items"]


def publish_a_pdf(world, company):
    """Through the pages, since the API takes only text."""
    form = world.browser(company.owner).open(f"{company.url}/settings/documents/new")
    file = (io.BytesIO(A_PDF), "a.pdf")
    form.submit("Предпросмотр", title="Договор", kind="Agreement", pdf=file).submit("Опубликовать")
    versions = world.owner_api(company).get(DOCUMENTS).json["items"]
    return next(version for version in versions if version["title"] == "Договор")


def withdraw(world, person):
    """Their latest receipt."""
    api = world.api(person)
    latest = api.get(MY_RECEIPTS).json["items"][0]
    assert api.post(f"{MY_RECEIPTS}/{latest['receiptId']}/withdraw").status_code == 200
