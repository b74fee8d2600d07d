import pytest

from tests.support.api import problem

pytestmark = pytest.mark.slow

OLD, NEW = "+79123456789", "+79123456780"


@pytest.fixture
def anna(world, agency):
    return world.member(agency, person=world.user(OLD, "Анна"))


@pytest.fixture
def form(world, anna):
    return world.sign_in(anna).get("/account").click("Изменить номер")


@pytest.fixture
def first_step(form):
    return form.submit("Получить код", phoneNumber=NEW)


@pytest.fixture
def second_step(world, first_step):
    return first_step.submit("Продолжить", code=world.last_code(OLD))


def another(code):
    return f"{(int(code) + 1) % 10**6:06}"


def test_proving_both_numbers_moves_the_account_and_signs_others_out(
    world, anna, second_step, travel
):
    travel(minutes=2)
    other_device, api = world.sign_in(anna), world.api(anna)
    page = second_step.submit("Продолжить", code=world.last_code(NEW))
    assert (page.path, page.all(".rows b")[0]) == ("/account", "+7 912 345-67-80")
    assert other_device.get("/account").path == "/sign-in"
    assert problem(api.get("/me")) == (401, "UNAUTHORIZED")
    assert len(world.api(anna).get("/me").json["memberships"]) == 1


@pytest.mark.parametrize("phone", ["123", "8 912 345 67 89"])
def test_a_bad_or_unchanged_number_is_refused(world, form, phone):
    with world.unchanged():
        page = form.submit("Получить код", phoneNumber=phone)
    assert (page.status_code, page.value("phoneNumber")) == (400, phone)


def test_the_new_number_hears_nothing_until_the_old_is_proven(world, first_step):
    with world.unchanged():
        assert (
            first_step.submit("Продолжить", code=another(world.last_code(OLD))).status_code == 400
        )
        skipped = first_step.client.post("/account/phone/new", {"code": world.last_code(OLD)})
    assert skipped.path == "/account/phone"
    assert world.sms(NEW) == []


def test_a_wrong_code_for_the_new_number_can_be_retyped(world, second_step):
    code = world.last_code(NEW)
    with world.unchanged():
        page = second_step.submit("Продолжить", code=another(code))
    assert page.status_code == 400
    assert "Номер изменён" in page.submit("Продолжить", code=code).text


def test_a_code_proves_only_the_number_that_it_was_sent_to(world, form, second_step):
    code = world.last_code(NEW)
    other_tab = form.submit("Получить код", phoneNumber=world.phone())
    skipping_ahead = other_tab.response.request.full_path.replace("/old", "/new")
    with world.unchanged():
        assert form.client.post(skipping_ahead, {"code": code}).status_code == 400


def test_a_code_for_changing_the_phone_signs_nobody_in(world, first_step):
    response = world.api().post("/auth/tokens", {"phoneNumber": OLD, "code": world.last_code(OLD)})
    assert problem(response) == (400, "IDENTITY_CODE_INVALID")


def test_the_proof_of_the_old_number_runs_out(world, second_step, travel):
    code = world.last_code(NEW)
    travel(minutes=11)
    with world.unchanged():
        assert "Начните смену номера заново" in second_step.submit("Продолжить", code=code).text


def test_a_code_asked_for_in_time_outlives_the_deadline_shown(world, second_step, travel):
    assert "Запросить другой код можно до" in second_step.text
    world.work()
    travel(minutes=9)
    old_tab = second_step.submit("Отправить код ещё раз")
    code = world.last_code(NEW)
    travel(minutes=9)

    page = old_tab.submit("Отправить код ещё раз")

    assert (len(world.sms(NEW)), page.all("main button")) == (2, ["Продолжить"])
    assert "Введите код, который вам пришёл" in page.text
    assert page.submit("Продолжить", code=code).path == "/account"
    assert world.rows("SELECT 1 FROM identity.users WHERE phone_number = :new", new=NEW)


def test_only_its_proven_holder_learns_that_a_number_is_taken(world, form):
    world.user(NEW)
    with world.unchanged():
        page = form.submit("Получить код", phoneNumber=NEW)
        page = page.submit("Продолжить", code=world.last_code(OLD))
        assert (page.heading, page.all(".notice")) == ("Подтвердите новый номер", [])
        page = page.submit("Продолжить", code=world.last_code(NEW))
    assert page.all(".notice.error") == ["Этот номер уже занят другой учётной записью"]
    assert page.client.get("/account").path == "/account"


def test_no_code_goes_to_a_country_outside_the_portals_regions(world, form, first_step):
    abroad = "+447400123456"

    page = form.submit("Получить код", phoneNumber=abroad)

    assert (page.status_code, page.heading) == (400, "Изменить номер")
    assert "Портал не отправляет коды в эту страну" in page.text
    world.configure(phone_regions=("KZ",))  # after the first step was opened
    assert first_step.submit("Продолжить", code=world.last_code(OLD)).status_code == 400
    assert world.sms(abroad) == world.sms(NEW) == []
