"""Set PORTAL_TEST_SCREENSHOTS to a folder to keep a picture of each page."""

import os
from pathlib import Path

import pytest

from tests.browser.tour import every_page

OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest.mark.parametrize("width", [360, 1280])
def test_no_page_scrolls_sideways(serve, open_tab, width):
    site = serve(demo=True)
    too_wide = []
    for name, tab in every_page(site, lambda: open_tab(site, width=width)):
        tab.wait_for_load_state()
        if tab.evaluate(OVERFLOW):
            too_wide.append(name)
        if folder := os.environ.get("PORTAL_TEST_SCREENSHOTS"):
            tab.screenshot(path=Path(folder, f"{width}-{name}.png"), full_page=True)
    assert too_wide == []
