"""Set PORTAL_TEST_SCREENSHOTS to a folder to keep a picture of each page."""

import os
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from flask import template_rendered

from tests.browser.tour import every_page

OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"

# Each control leaves the set when it gets the focus and shows it.
WATCH_THE_FOCUS = """() => {
  const controls = document.querySelectorAll("a, button, input, select, textarea, summary");
  const notByTab = ":disabled, [type=radio]:not(:checked)";
  window.missed = new Set([...controls].filter((c) => c.checkVisibility() && !c.matches(notByTab)));
  document.addEventListener("keyup", ({ target }) => {
    if (getComputedStyle(target).outlineStyle !== "none") missed.delete(target);
  });
  [...missed][0].focus();
  return missed.size;
}"""


def missed_by_tab(tab):
    controls = tab.evaluate(WATCH_THE_FOCUS)
    for key in ["Tab", "Shift+Tab", *["Tab"] * controls]:
        tab.keyboard.press(key)
    return tab.evaluate("[...missed].map((control) => control.outerHTML)")


def page_templates(app):
    return {
        name
        for name in app.jinja_env.list_templates()
        if not name.startswith(("base", "components/", "layouts/")) and "/_" not in name
    }


@pytest.mark.parametrize("width", [320, 1280])
def test_every_page_fits_passes_axe_and_works_by_keyboard(serve, open_tab, width):
    site, axe, faults = serve(demo=True), Axe(), []
    not_in_the_tour = page_templates(site.app)

    def note(app, template, **_):
        not_in_the_tour.discard(template.name)

    template_rendered.connect(note, site.app)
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
        faults += [f"{name}: Tab misses {control}" for control in missed_by_tab(tab)]
    faults += [f"add {name} to the tour" for name in sorted(not_in_the_tour)]
    assert faults == []
