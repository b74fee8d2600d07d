"""What people do, in the words they see."""

from contextlib import contextmanager

from playwright.sync_api import expect

NO_AUTOFILL = "PublicKeyCredential.isConditionalMediationAvailable = async () => false"


def press(tab, label):
    tab.get_by_role("button", name=label).click()


def follow(tab, label):
    tab.get_by_role("link", name=label, exact=True).first.click()


def go_to(tab, section):
    """On a phone, most sections are under More."""
    sections = tab.get_by_role("navigation", name="Разделы")
    sections.wait_for()
    tab.wait_for_load_state()
    if not sections.get_by_role("link", name=section).is_visible():
        sections.locator("summary").click()
    follow(sections, section)


def open_menu(tab, row):
    tab.get_by_label(f"Действия: {row}").click()


def tick(tab, *people):
    for person in people:
        tab.get_by_label(f"Выбрать: {person}").check()


def see_dialog(tab, title=None):
    dialog = tab.get_by_role("dialog", name=title)
    expect(dialog).to_be_visible()
    return dialog


def see_heading(tab, text):
    expect(tab.get_by_role("heading", level=1)).to_have_text(text)


def enter_code(tab, site, phone):
    see_heading(tab, "Введите код")
    tab.get_by_label("Код из SMS").fill(site.last_code(phone))
    press(tab, "Продолжить")


def sign_in(tab, site, phone):
    tab.goto("/")
    tab.get_by_label("Мобильный телефон").fill(phone)
    press(tab, "Получить код")
    enter_code(tab, site, phone)
    tab.wait_for_url(lambda url: "sign-in" not in url)


def plug_in(tab):
    """Gives a switch for whether the person passes its screen lock."""
    devtools = tab.context.new_cdp_session(tab)
    devtools.send("WebAuthn.enable")
    options = {"protocol": "ctap2", "transport": "internal"} | dict.fromkeys(
        ("hasResidentKey", "hasUserVerification", "isUserVerified"), True
    )
    device = devtools.send("WebAuthn.addVirtualAuthenticator", {"options": options})
    return lambda so: devtools.send("WebAuthn.setUserVerified", device | {"isUserVerified": so})


@contextmanager
def as_localhost(site):
    """Browsers allow no passkeys on an IP address."""
    usual = site.settings.base_url
    site.configure(base_url=usual.replace("127.0.0.1", "localhost"))
    yield site.settings.base_url
    site.configure(base_url=usual)
