"""A course site, on another origin, frames our pages."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.support.browsing import Pages, launch_options, pick
from tests.support.lab import ok


@pytest.fixture
def pages(browser, server):
    """In the full browser, which denies a third party's frame its storage."""
    with browser.browser_type.launch(**launch_options()) as full, Pages(full, server.url) as pages:
        yield pages


@pytest.fixture
def course_site(tmp_path):
    """Serves tmp_path. To a browser, localhost is a different site from 127.0.0.1."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://localhost:{site.server_port}/"
        site.shutdown()


def test_a_student_answers_in_a_frame_that_refuses_a_researchers_page(
    pages, server, researcher, course_site, tmp_path
):
    study = researcher.study(researcher.lineups(2))
    (tmp_path / "index.html").write_text(
        f'<iframe name="student" src="{study["url"]}" width="700" height="600"></iframe>'
        f'<iframe name="teacher" src="{server.url}/studies/{study["id"]}"></iframe>'
    )
    page = pages.open(researcher=researcher)
    page.goto(course_site)
    assert page.frame("teacher").url.startswith("chrome-error:")
    assert pages.errors
    assert all("frame-ancestors 'none'" in error for error in pages.errors)

    student = page.frame_locator("[name=student]")
    student.get_by_role("button", name="Start").click()
    pick(student, 7)
    expect(student.get_by_text("2 of 2")).to_be_visible()
    page.reload()
    expect(student.get_by_text("2 of 2")).to_be_visible()
    pages.errors.clear()
    results = ok(researcher.api("GET", f"/studies/{study['id']}/results"))
    assert sum(lineup["evaluations"] for lineup in results["lineups"]) == 1
