from tests.support.api import COMPANY
from tests.support.apps import CALLBACK, ISSUER


def test_a_member_allows_the_app_once_and_it_learns_who_they_are(world, agency, crm, anna):
    browser = world.browser(anna)
    asked = browser.get(crm.url())
    assert "Дом у реки" in asked.text
    assert "crm.example.com" in asked.text

    back = asked.submit("Разрешить и войти")
    assert back.url.startswith(CALLBACK)
    assert (back.query["state"], back.query["iss"]) == ("the state", ISSUER)
    tokens = crm.redeem(back.query["code"]).json

    who = {
        "sub": str(anna.id),
        "name": "Анна Иванова",
        "given_name": "Анна",
        "family_name": "Иванова",
        "preferred_username": str(anna.id),
        "groups": ["Агент"],
        "phone_number": anna.phone,
        "phone_number_verified": True,
        "org_id": str(agency.id),
        "org_name": "Дом у реки",
        "roles": ["agent"],
        "permissions": [],
    }
    assert crm.userinfo(tokens).json == who
    assert crm.verified(tokens["id_token"]).items() >= (who | {"nonce": "the nonce"}).items()
    assert "code" in browser.get(crm.url()).query


def test_an_invitee_who_starts_at_the_app_is_led_through_accepting_and_back(world, agency, crm):
    phone = world.phone()
    world.invite(agency, phone, externalId="lead-7")

    page = world.browser().get(crm.url()).submit("Получить код", phoneNumber=phone)
    page = page.submit("Продолжить", code=world.last_code(phone))
    page = page.submit("Принять приглашение", name="Борис")
    back = page.submit("Разрешить и войти")

    claims = crm.userinfo(crm.redeem(back.query["code"]).json).json
    assert (claims["name"], claims["external_id"]) == ("Борис", "lead-7")


def test_a_refresh_carries_the_roles_of_now_until_the_member_is_removed(world, agency, crm, anna):
    first, api = crm.sign_in(world.browser(anna)), world.owner_api(agency)
    role_id = world.role(agency, "listings.publish")
    api.call("PUT", f"{COMPANY}/members/{anna.id}/roles", {"roleIds": [str(role_id)]})

    second = crm.refresh(first).json
    was, now = crm.verified(first["id_token"]), crm.verified(second["id_token"])
    assert (was["permissions"], now["permissions"]) == ([], ["listings.publish"])
    assert (now["sid"], now["auth_time"]) == (was["sid"], was["auth_time"])

    api.call("DELETE", f"{COMPANY}/members/{anna.id}")
    assert crm.userinfo(second).status_code == 401
    assert crm.refresh(second).json["error"] == "invalid_grant"
