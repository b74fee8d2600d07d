"""Staff records, pauses and lost phones, as an integrator would call them."""

from portal.companies.access import Actor
from portal.companies.access_checks import authorize
from portal.companies.models import Permission
from portal.recovery.merging import merge_accounts
from portal.reports.hiring import By, ReportRequest, report
from tests.support.api import COMPANY, ApiClient
from tests.support.team import HIRING, MEMBERS, ROLES

STAFF, MY_STAFF = f"{COMPANY}/staff-records", "/me/staff-records"


def put_staff(api, *items):
    response = api.post(STAFF, {"items": items})
    assert response.status_code == 200, response.text
    return response.json["items"]


def staff_record(world, company, phone=None, name="Анна Соколова", *, by=None, **fields):
    """Its id."""
    item = {"phoneNumber": phone or world.phone(), "name": name, **fields}
    (put,) = put_staff(world.api(by or company.owner, company), item)
    return put["staffRecordId"]


def confirm(api, record_id):
    return api.post(f"{MY_STAFF}/{record_id}/confirm")


def hiring_only_role(world, company, *permissions):
    """Its id."""
    fields = {"name": "Рекрутер", "permissions": [HIRING, *permissions], "hiringOnly": True}
    return world.owner_api(company).post(ROLES, fields).json["roleId"]


def release_phone(world, person):
    """As the number's new holder would. Gives the new account's id."""
    token = trade_code(world, person.phone).json["accessToken"]
    return ApiClient(world.app, token).post("/me/release-phone").json["userId"]


def long_unused(world, person):
    sql = "UPDATE identity.users SET last_used_at = now() - interval '181 days' WHERE id = :id"
    world.rows(sql, id=person.id)


def merge(world, keep, drop):
    with world.transaction():
        merge_accounts(keep.id, drop.id)


def pause(api, person, **fields):
    return api.post(f"{MEMBERS}/{person.id}/pause", fields or None)


def resume(api, person):
    return api.post(f"{MEMBERS}/{person.id}/resume")


def report_lost(api, person, phone):
    return api.post(f"{MEMBERS}/{person.id}/recovery-requests", {"phoneNumber": phone})


def trade_code(world, phone, code=None, *, address="127.0.0.1", **fields):
    """Asks for a code unless one is given, and trades it for a token."""
    api, origin = world.api(), {"environ_base": {"REMOTE_ADDR": address}}
    if code is None:
        api.post("/auth/codes", {"phoneNumber": phone}, **origin)
    body = {"phoneNumber": phone, "code": code or world.last_code(phone), **fields}
    return api.post("/auth/tokens", body, **origin)


def figures(world, company):
    """The last 30 days' headcount, hires and leavers, as the report counts them."""
    with world.transaction():
        access = authorize(Actor(company.owner.id, company.id), Permission.READ_USERS)
        now = report(access, ReportRequest().days(access), By.SOURCE).total.now
    return now.headcount, now.joined, now.left
