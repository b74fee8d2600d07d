import pytest

from portal.accounts.sign_in_links import issue_sign_in_link


def test_a_visitor_returns_to_the_page_they_came_for(world, agency):
    page = world.browser().get(f"{agency.url}/invite")
    assert page.heading == "Вход"

    page = page.submit("Получить код", phoneNumber=agency.owner.phone)
    code = world.last_code(agency.owner.phone)
    page = page.submit("Продолжить", code=f" {code[:3]}-{code[3:]} ")

    assert page.heading == "Пригласить агента"


@pytest.mark.parametrize(
    "elsewhere", ["https://example.com", "//example.com", "/\\example.com", "/\t/x"]
)
def test_sign_in_never_leads_to_another_site(world, agency, elsewhere):
    http = world.sign_in(agency.owner).http
    assert http.get("/sign-in", query_string={"next": elsewhere}).location == "/"


def test_an_unknown_number_sees_the_same_page_and_gets_no_sms(world):
    page = world.browser().get("/").submit("Получить код", phoneNumber="+79123456789")
    assert page.heading == "Введите код"
    assert world.sms("+79123456789") == []


def test_someone_invited_finds_their_invitations_and_companies(world, agency):
    person = world.member(world.company("Квартал"))
    world.invite(agency, person.phone)

    home = world.sign_in(person).page

    assert home.all(".tiles li > div:not(.lead), .lead > div") == [
        "Дом у реки Агент · осталось 14 дней",
        "Квартал Агент",
    ]
    assert "Принять приглашение" in home.click("Дом у реки").text


def test_signing_out_ends_the_session_on_the_server(world, agency):
    browser = world.sign_in(agency.owner)
    token = browser.http.get_cookie("portal_session").value
    browser.page.submit("Выйти")
    browser.http.set_cookie("portal_session", token)
    assert browser.get("/me").heading == "Вход"


def test_a_session_lasts_thirty_days(world, agency, travel):
    browser = world.sign_in(agency.owner)
    travel(days=29)
    assert browser.get("/me").heading == "Ольга Смирнова"
    travel(days=1)
    assert browser.get("/me").heading == "Вход"


def test_the_operators_link_signs_in_once_and_only_by_post(world, agency):
    with world.transaction():
        link = issue_sign_in_link(agency.owner.id)
    first, second = world.browser().get(link), world.browser().get(link)
    assert world.count("sessions") == 0

    assert first.submit("Продолжить").path.startswith(agency.url)
    assert second.submit("Продолжить").heading == "Ссылка больше не действует"


def test_the_operators_link_lasts_fifteen_minutes(world, agency, travel):
    with world.transaction():
        link = issue_sign_in_link(agency.owner.id)
    travel(minutes=15)
    assert world.browser().get(link).status_code == 410


def test_the_language_follows_the_browser_until_one_is_chosen(world):
    browser = world.browser()
    english = {"Accept-Language": "en-GB,en;q=0.9"}
    assert browser.get("/").heading == "Вход"
    assert browser.get("/", headers=english).heading == "Sign in"
    browser.page.submit("Русский")
    assert browser.get("/", headers=english).heading == "Вход"


def test_the_chosen_language_follows_the_account(world, agency, travel):
    world.sign_in(agency.owner).page.submit("English")
    travel(minutes=1)
    assert world.sign_in(agency.owner).page.html.html["lang"] == "en"


@pytest.mark.slow
def test_signing_in_again_does_not_undo_a_language_chosen_on_another_device(world, travel):
    anna = world.user()
    a = world.sign_in(anna)
    a.get("/account").submit("English").submit("Русский")
    travel(minutes=2)
    b = world.sign_in(anna)
    b.get("/me").submit("Выйти")
    a.get("/account").submit("English")

    page = b.get("/").submit("Получить код", phoneNumber=anna.phone)
    page = page.submit("Продолжить", code=world.last_code(anna.phone))

    assert page.html.html["lang"] == a.get("/me").html.html["lang"] == "en"


def test_a_language_chosen_just_before_signing_in_wins(world, travel):
    anna = world.user()
    world.sign_in(anna).get("/account").submit("English").submit("Русский")
    travel(minutes=2)
    page = world.browser().get("/").submit("English").submit("Get a code", phoneNumber=anna.phone)
    assert page.submit("Continue", code=world.last_code(anna.phone)).html.html["lang"] == "en"
