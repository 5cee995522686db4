"""A new installation, with its owner signed in to Chromium."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2 as httpx
from playwright.sync_api import Browser, Page

from scripts.pictures.files import opened, save_picture
from tests.support.browsing import Pages, chromium
from tests.support.installation import COMMAND, Program, Server

# What links and QR codes show in the pictures. Nothing is sent there.
SHOWN_ADDRESS = "http://lab.example.edu"
EMAIL = "you@example.edu"
LAPTOP = {"viewport": {"width": 1120, "height": 740}, "device_scale_factor": 1.25}


@dataclass
class Lab:
    pages: Pages
    page: Page
    """The owner's."""
    api: httpx.Client
    docs: Path | None
    """Where pictures and files go. A test walks the tutorials without keeping any."""

    def get(self, path: str) -> Any:
        return self.api.get(path).raise_for_status().json()

    def phone(self, path: str) -> Page:
        return self.pages.open(path, phone=True, device_scale_factor=1.5)

    def shoot(self, name: str, page: Page | None = None, *, height: int | None = None) -> None:
        """Saves what the window shows, or with `height` that much of the page from its top."""
        if self.docs is None:
            return
        page = page or self.page
        page.evaluate(
            "Promise.all([...document.images].map((image) => image.checkVisibility() && image.decode()))"
        )
        assert page.viewport_size
        area = {"x": 0, "y": 0, "width": page.viewport_size["width"], "height": height}
        png = page.screenshot(full_page=True, clip=area) if height else page.screenshot()
        save_picture(opened(png), name, self.docs)


def press(page: Page, name: str) -> None:
    page.get_by_role("button", name=name, exact=True).first.click()


def follow(page: Page, name: str) -> None:
    page.get_by_role("link", name=name).first.click()


def _token(server: Server, folder: Path) -> str:
    with Program([*COMMAND, "token", EMAIL], server.variables, folder / "token") as command:
        command.process.wait()
    return command.log.read_text().split()[-1]


@contextmanager
def lab_in(browser: Browser, folder: Path, docs: Path | None = None) -> Iterator[Lab]:
    with Server(folder, public_url=SHOWN_ADDRESS) as server, Pages(browser, server.url) as pages:
        page = pages.open(re.findall(r"/welcome/\S+", server.log.read_text())[0], **LAPTOP)
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_label("Email address").fill(EMAIL)
        page.get_by_label("Password").fill("a long password")
        press(page, "Create account")
        page.get_by_role("link", name="Bring your data").wait_for()
        headers = {"Authorization": f"Bearer {_token(server, folder)}"}
        with httpx.Client(
            base_url=f"{server.url}/api/v1", headers=headers, trust_env=False, timeout=60
        ) as api:
            yield Lab(pages, page, api, docs)


@contextmanager
def new_lab(docs: Path) -> Iterator[Lab]:
    with (
        tempfile.TemporaryDirectory() as folder,
        chromium() as browser,
        lab_in(browser, Path(folder), docs) as lab,
    ):
        yield lab
