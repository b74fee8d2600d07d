"""Set PORTAL_TEST_SCREENSHOTS to a folder to keep a picture of each page."""

import os
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.browser.tour import every_page

OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest.mark.parametrize("width", [320, 1280])
def test_every_page_fits_and_passes_axe_in_light_and_dark(serve, open_tab, width):
    site, axe, faults = serve(demo=True), Axe(), []
    for name, tab in every_page(site, lambda: open_tab(site, width=width)):
        tab.wait_for_load_state()
        if tab.evaluate(OVERFLOW):
            faults.append(f"{name} scrolls sideways")
        for scheme in ("dark", "light"):
            tab.emulate_media(color_scheme=scheme)
            faults += [
                f"{name}, {scheme}: {violation['id']} at {violation['nodes'][0]['target']}"
                for violation in axe.run(tab).response["violations"]
            ]
            if folder := os.environ.get("PORTAL_TEST_SCREENSHOTS"):
                tab.screenshot(path=Path(folder, scheme, f"{width}-{name}.png"), full_page=True)
    assert faults == []
