"""Every form, pressed twice, ends as it does when pressed once."""

import re
import time

from flask import request, request_finished
from playwright.sync_api import expect

from tests.browser.steps import (
    see_dialog,
)
from tests.support.databases import empty_tables

OWNER, ANNA, MOVED = "+79123456701", "+79123456702", "+79123456703"
GUEST, HOLDER = "+79123456704", "+79123456705"
LISTED, FOUND, UNUSED = "+79123456706", "+79123456707", "+79123456708"
CANDIDATE = "+79123456709"
GAPS_MS = {"once": None, "fast": 30, "slowly": 300}
SLOWEST_DOUBLE_CLICK_SECONDS = 0.45  # a busy machine's later click is a new press, as a person's is

STORED = """
SELECT (SELECT count(*) FROM identity.events), (SELECT count(*) FROM identity.sessions),
    (SELECT count(*) FROM identity.operator_log),
    (SELECT count(*) FROM identity.import_drafts WHERE to_send > 0),
    (SELECT count(*) FROM notifications.sms_messages WHERE kind <> 'Invitation'),
    (SELECT count(*) FROM integrations.webhook_deliveries WHERE event_row_id IS NULL),
    (SELECT count(*) FROM identity.invitation_notes), (SELECT count(*) FROM identity.join_links),
    (SELECT count(*) FROM identity.invitation_chases WHERE results::text <> '[]'),
    (SELECT count(*) FROM integrations.apps), (SELECT count(*) FROM integrations.app_consents),
    (SELECT count(*) FROM identity.staff_records), (SELECT count(*) FROM identity.users),
    (SELECT count(*) FROM identity.recovery_requests), (SELECT count(*) FROM identity.receipts),
    (SELECT count(*) FROM identity.document_versions), (SELECT count(*) FROM identity.questions)
"""
CALLED_BY_PROGRAMS = ("api.", "sms_reports.", "oauth_endpoints.", "platform_logout.")

# A new button ignores the pointer for a while. The first click need not wait that out.
SETTLE = """() => document.getAnimations()
  .filter(({ animationName }) => animationName === "settle")
  .forEach((animation) => animation.finish())"""


class Clicker:
    def __init__(self, site, tab, gap_ms):
        self.site, self.tab, self.gap_ms, self.trail = site, tab, gap_ms, []
        self.doubled = 0

    @property
    def in_reach(self):
        return self.tab.locator(":modal, body:not(:has(:modal))")

    def _click(self, label):
        tab = self.tab
        button = self.in_reach.get_by_role("button", name=re.compile(f"^{label}")).first
        button.evaluate(SETTLE)
        button.click(trial=True)  # waits until it can be pressed
        box = button.bounding_box()
        spot = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        tab.evaluate("document.querySelector('main').dataset.old = ''")
        started_at = time.monotonic()
        tab.mouse.click(*spot)
        if self.gap_ms:
            time.sleep(max(started_at + self.gap_ms / 1000 - time.monotonic(), 0))
            if time.monotonic() - started_at < SLOWEST_DOUBLE_CLICK_SECONDS:
                tab.mouse.click(*spot)
                self.doubled += 1

    def open_dialog(self, label):
        self._click(label)
        self._note(label, see_dialog(self.tab).locator("h1, .notice, :checked"))

    def press(self, label):
        tab = self.tab
        self._click(label)
        expect(tab.locator("main:not([data-old]) h1")).to_be_visible()
        tab.wait_for_load_state()
        self._note(label, tab.locator("h1, main .notice, .fault"))

    def _note(self, label, shown):
        words = re.sub(r"\d", "", " ".join(shown.all_inner_texts()))
        self.trail.append((label, words, tuple(*self.site.rows(STORED))))

    def fill(self, label, text):
        self.in_reach.get_by_label(label).fill(text)

    def enter_code(self, phone):
        self.fill("Код из SMS", self.site.last_code(phone))
        self.press("Продолжить")


def is_in_a_company(address):
    """The forms under a company's settings go with those elsewhere."""
    return address.startswith("/c/") and "/settings/" not in address


def press_once_and_twice(serve, open_tab, travel, parts, covers):
    """`parts` must press every form whose address `covers` takes."""
    site, trails = serve(), {}
    site.configure(webhooks_allow_private=True, signup=True)
    not_pressed = {
        rule.endpoint
        for rule in site.app.url_map.iter_rules()
        if "POST" in rule.methods and not rule.endpoint.startswith(CALLED_BY_PROGRAMS)
        if covers(rule.rule)
    }

    def note(app, **_):
        if request.method == "POST":
            not_pressed.discard(request.endpoint)

    request_finished.connect(note, site.app)
    for how, gap_ms in GAPS_MS.items():
        empty_tables(site.app)
        agency = site.company("Дом у реки", owner=site.user(OWNER, "Ольга"))
        me = Clicker(site, open_tab(site), gap_ms)
        for part in parts:
            part(site, me, agency, travel)
        trails[how] = me.trail
        assert bool(me.doubled) == bool(gap_ms)

    assert not_pressed == set()
    assert trails["fast"] == trails["once"]
    assert trails["slowly"] == trails["once"]
