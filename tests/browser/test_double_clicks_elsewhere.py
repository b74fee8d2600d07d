from tests.browser.double_clicks import OWNER, is_in_a_company, press_once_and_twice
from tests.browser.forms_elsewhere import ELSEWHERE


def test_every_form_pressed_twice_ends_as_when_pressed_once(serve, open_tab, travel):
    press_once_and_twice(serve, open_tab, travel, ELSEWHERE, lambda url: not is_in_a_company(url))


def test_a_page_with_no_other_script_drops_a_second_press(serve, open_tab):
    tab = open_tab(serve())
    tab.goto("/")
    tab.route("**/*", lambda route: route.fulfill(status=204))  # the page stays, as in mid-answer
    tab.evaluate("sent = []; addEventListener('submit', (e) => sent.push(!e.defaultPrevented))")
    tab.get_by_label("Мобильный телефон").fill(OWNER)
    for _ in range(2):
        tab.get_by_role("button", name="Получить код").dispatch_event("click")
    assert tab.evaluate("sent") == [True, False]
