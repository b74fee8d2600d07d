"""Set PORTAL_TEST_SCREENSHOTS to a folder to keep a picture of each page."""

import os
import re
from pathlib import Path

from axe_playwright_python.base import AXE_SCRIPT
from flask import request, template_rendered
from flask_babel import force_locale

from portal.web.shared.polling import is_poll
from tests.browser.tour import every_page

OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
AS_IF_SCRIPTED = "document.documentElement.classList.add('scripted'), document.documentElement.lang"

RULES_OF_COLOUR = ["color-contrast", "link-in-text-block"]
RUN_AXE = """async (only) => {
  const { violations } = await axe.run({ resultTypes: ["violations"], ...only });
  return violations.map(({ id, nodes }) => `${id} at ${nodes[0].target}`);
}"""

# Each control leaves the set when it gets the focus and shows it.
WATCH_THE_FOCUS = """() => {
  const reachable = document.querySelector(":modal") ?? document;
  const controls = reachable.querySelectorAll("a, button, input, select, textarea, summary");
  const notByTab = ":disabled, [type=radio]:not(:checked)";
  const isShown = (control) => control.checkVisibility({ visibilityProperty: true });
  window.missed = new Set([...controls].filter((c) => isShown(c) && !c.matches(notByTab)));
  document.addEventListener("keyup", ({ target }) => {
    if (getComputedStyle(target).outlineStyle !== "none") missed.delete(target);
  });
  [...missed][0].focus();
  return missed.size + 3 * [...missed].filter((c) => c.type === "date").length; // four stops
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


def keep_in_english(app, pages):
    """Makes the last page again in English. A reload would lose a refusal or a new secret."""

    def render(app, template, context, **_):
        is_polled = is_poll() or (
            request.endpoint == "demo.inbox" and "HX-Request" in request.headers
        )
        if template.name in names and not is_polled:
            with force_locale("en"):
                pages[:] = [re.sub(r"<script.*?</script>", "", template.render(context))]

    names = page_templates(app) - {"demo/sample_app.html"}
    template_rendered.connect(render, app, weak=False)


def faults_of(name, tab, *schemes):
    """Only colours differ between schemes, so the other rules run once."""
    if not tab.evaluate("'axe' in window"):
        tab.evaluate(AXE_SCRIPT)
    faults = [f"{name} scrolls sideways"] if tab.evaluate(OVERFLOW) else []
    for scheme, only in zip(schemes, ({}, {"runOnly": RULES_OF_COLOUR}), strict=False):
        tab.emulate_media(color_scheme=scheme)
        faults += [f"{name}, {scheme}: {fault}" for fault in tab.evaluate(RUN_AXE, only)]
        if folder := os.environ.get("PORTAL_TEST_SCREENSHOTS"):
            picture = Path(folder, scheme, f"{tab.viewport_size['width']}-{name}.png")
            tab.screenshot(path=picture, full_page=True)
    return faults


def faults_of_every_page(serve, open_tab, width):
    site, faults, in_english = serve(demo=True), [], []
    not_in_the_tour = page_templates(site.app)

    def note(app, template, **_):
        not_in_the_tour.discard(template.name)

    template_rendered.connect(note)  # of any app: the demo's sample is another
    keep_in_english(site.app, in_english)
    english = open_tab(site, width=width)
    english.goto("/sign-in")
    for name, tab in every_page(site, lambda: open_tab(site, width=width)):
        tab.wait_for_load_state()
        faults += faults_of(name, tab, "dark", "light")
        faults += [f"{name}: Tab misses {control}" for control in missed_by_tab(tab)]
        if in_english:
            english.set_content(in_english.pop())
            assert english.evaluate(AS_IF_SCRIPTED) == "en"
            faults += faults_of(f"{name}-en", english, "light" if width > 320 else "dark")
    faults += [f"add {name} to the tour" for name in sorted(not_in_the_tour)]
    return faults
