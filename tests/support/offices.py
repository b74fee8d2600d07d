"""Offices, their managers and join links, made through the API."""

from tests.support.api import COMPANY


def office(world, company, name):
    made = world.owner_api(company).post(f"{COMPANY}/offices", {"name": name})
    assert made.status_code == 201, made.json
    return made.json["officeId"]


def member_of(world, company, office_id, *, name=None, **fields):
    person = world.user(name=name)
    invitation_id = world.invite(company, person.phone, officeId=office_id, **fields)
    assert world.api(person).accept(invitation_id).status_code == 200
    return person


def manager_of(world, company, *office_ids, name=None):
    terms = {"targetRoleId": company.manager_role_id, "managesOfficeIds": list(office_ids)}
    return member_of(world, company, office_ids[0], name=name, **terms)


def join_link(world, company, **fields):
    """Its document, and `path` for a browser."""
    made = world.owner_api(company).post(f"{COMPANY}/join-links", {"name": "Ярмарка", **fields})
    assert made.status_code == 201, made.json
    return made.json | {"path": made.json["url"].removeprefix(world.settings.base_url)}


def ask_to_join(world, link, name, phone=None):
    """Returns the person's browser, on the page that waits."""
    phone, browser = phone or world.phone(), world.browser()
    page = browser.get(link["path"]).submit("Получить код", phoneNumber=phone)
    page.submit("Продолжить", code=world.last_code(phone)).submit("Отправить заявку", name=name)
    return browser
