import os
import shutil
from contextlib import contextmanager

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from app.web import csrf

expect.set_options(timeout=30_000)

DESKTOP = {"viewport": {"width": 1366, "height": 800}}
PHONE = {
    "viewport": {"width": 360, "height": 740},
    "device_scale_factor": 2,
    "has_touch": True,
    "is_mobile": True,
}
AS_SAFARI_15 = """
  delete SubmitEvent.prototype.submitter;
  window.FormData = class extends FormData { constructor(form) { super(form); } };
"""


def launch_options(*, light=False):
    """The headless shell is `light`: quicker, but without the full browser's rules on cookies."""
    names = ["chromium-headless-shell"] * light + ["chromium", "chromium-browser"]
    program = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, names)), None)
    if not program:
        pytest.skip("Chromium is not installed; set CHROMIUM to its path")
    return {"executable_path": program, "args": ["--disable-gpu", "--disable-quic"]}


@contextmanager
def chromium():
    options = launch_options(light=True)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(**options)
        yield browser
        browser.close()


class Pages:
    """Opens pages, each as another person, and fails on any script error or breach of the content policy."""

    def __init__(self, browser, base_url):
        self.browser, self.base_url = browser, base_url
        self.contexts, self.errors = [], []

    def open(self, path=None, *, researcher=None, phone=False, **options):
        context = self.browser.new_context(base_url=self.base_url, **(PHONE if phone else DESKTOP) | options)
        self.contexts.append(context)
        if researcher:
            context.add_cookies([{"name": csrf.COOKIE, "value": researcher.cookie, "url": self.base_url}])
        page = context.new_page()
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on(
            "console", lambda line: "Content Security Policy" in line.text and self.errors.append(line.text)
        )
        if path:
            page.goto(path)
        return page

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for context in self.contexts:
            context.close()
        assert not self.errors


def assert_accessible(page):
    """No serious violation by axe, and nothing wider than the window."""
    violations = (
        Axe().run(page, options={"resultTypes": ["violations"], "preload": False}).response["violations"]
    )
    serious = [
        (violation["id"], [node["html"][:150] for node in violation["nodes"][:3]])
        for violation in violations
        if violation["impact"] in ("serious", "critical")
    ]
    assert not serious
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def pick(page, panel):
    """As a witness: select a panel and confirm it."""
    page.get_by_role("button", name=f"Plot {panel}", exact=True).click()
    confirm(page, f"Confirm plot {panel}")


def confirm(page, name):
    """Press Confirm, after looking at any panels that have not been on screen."""
    button = page.locator(".trial .bar .primary")
    expect(button).to_be_enabled()
    # By the keyboard, so that no test waits for the guard against double taps.
    button.evaluate("(button) => { while (button.matches('.more')) button.click(); }")
    page.get_by_role("button", name=name, exact=True).press("Enter")
