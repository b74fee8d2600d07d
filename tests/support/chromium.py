"""Chromium for a test outside tests/browser."""

import inspect
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial, wraps

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=20_000)


def in_chromium(test):
    """Gives the test a tab as its first argument.

    A thread can run only one Playwright, and that of tests/browser may hold the main one.
    """

    def with_a_tab(fixtures):
        if (path := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
            pytest.skip("chromium is not installed")
        with sync_playwright() as driver, driver.chromium.launch(executable_path=path) as browser:
            test(browser.new_page(locale="ru-RU"), **fixtures)

    @wraps(test)
    def in_a_thread(**fixtures):
        with ThreadPoolExecutor(1) as thread:
            thread.submit(with_a_tab, fixtures).result()

    in_a_thread.__signature__ = inspect.signature(partial(test, None))
    return in_a_thread
