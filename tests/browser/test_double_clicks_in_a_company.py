from tests.browser.double_clicks import is_in_a_company, press_once_and_twice
from tests.browser.forms_in_a_company import IN_A_COMPANY


def test_every_form_pressed_twice_ends_as_when_pressed_once(serve, open_tab, travel):
    press_once_and_twice(serve, open_tab, travel, IN_A_COMPANY, is_in_a_company)
