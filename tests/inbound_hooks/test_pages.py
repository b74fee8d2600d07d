from urllib.parse import urlsplit

from tests.support.inbound_hooks import HOOKS

PHONE = "+79161234567"


def test_the_address_is_shown_once_and_a_second_tap_makes_no_second_hook(
    world, agency, olga, owner
):
    form = olga.open(f"{agency.url}/integrations").click("Новый хук")
    made = form.double_tap("Создать хук", name="Анкета")
    url = made.html.select_one("#secret")["value"]

    assert (
        world.app.test_client().post(urlsplit(url).path, data={"phone": PHONE}).status_code == 200
    )
    page = olga.open(made.html.select_one(".primary")["href"])
    assert (url[-20:] in page.response.text, page.all("#list .badge")) == (False, ["Приглашён"])
    assert len(owner.get(HOOKS).json["items"]) == 1


def test_the_owner_picks_the_fields_from_a_real_call_and_its_person_waits(agency, hook, olga):
    sent = {"Как_вас_зовут": "Анна", "Ваш_номер": "8 916 123 45 67"}
    assert {hook.post(data=sent).status_code for _ in "ab"} == {400}

    page = olga.open(hook.page_url)
    assert "Ваш_номер: 8 916 123 45 67" in page.all("#phoneField option")
    page.submit("Сохранить", phoneField="Ваш_номер", nameField="Как_вас_зовут")

    assert olga.open(f"{agency.url}/invitations/waiting").all(".rows b") == ["Анна"]
    assert hook.post(data=sent).json["invitationId"]


def test_an_old_tab_undoes_no_change(hook, olga, owner):
    old = olga.open(f"{hook.page_url}/settings")
    olga.open(f"{hook.page_url}/settings").submit("Сохранить", invitesPerDay="5")

    stale = old.submit("Сохранить", name="Сайт")
    assert stale.status_code == 409
    stale.submit("Сохранить")

    (saved,) = owner.get(HOOKS).json["items"]
    assert (saved["name"], saved["invitesPerDay"]) == ("Сайт", 5)


def test_what_was_sent_stays_text(hook, olga):
    hook.post(data={"<script>": "<b>x</b>"})

    assert "<script>: <b>x</b>" in olga.open(hook.page_url).all("#phoneField option")
