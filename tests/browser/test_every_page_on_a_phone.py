from tests.browser.page_checks import faults_of_every_page


def test_every_page_fits_passes_axe_and_works_by_keyboard(serve, open_tab):
    assert faults_of_every_page(serve, open_tab, width=320) == []
