import pytest
from playwright.sync_api import expect

from scripts.pictures import tutorials
from scripts.pictures.lab import lab_in
from tests.support.browsing import assert_accessible

SCREENS = pytest.mark.parametrize(
    "screen",
    [{}, {"phone": True, "color_scheme": "dark", "device_scale_factor": 1}],
    ids=["desktop", "phone"],
)


@SCREENS
def test_a_visitor_tries_a_lineup_and_goes_on_to_the_manual(pages, screen):
    page = pages.open("/", **screen)
    page.get_by_role("button", name="Plot 3", exact=True).click()
    assert_accessible(page)
    page.get_by_role("button", name="Reveal").click()
    expect(page.locator(".panel.real")).to_have_count(1)
    expect(page.locator(".panel.picked .panel-number")).to_have_text("3")
    assert_accessible(page)
    page.get_by_role("link", name="Test your own data").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Your first lineup")


@SCREENS
def test_the_manual_is_accessible_and_asks_no_other_host(pages, screen):
    page, asked = pages.open(**screen), []
    page.on("request", lambda request: asked.append(request.url))
    for path in "/manual", "/manual/first-lineup", "/manual/api":
        page.goto(path)
        assert_accessible(page)
    assert any(each.endswith(".webp") for each in asked)
    assert [each for each in asked if not each.startswith(pages.base_url)] == []


def test_no_chapter_is_wider_than_a_phone(pages):
    page = pages.open("/manual", phone=True, device_scale_factor=1)
    chapters = page.locator("article li a").evaluate_all("links => links.map((link) => link.href)")
    assert len(chapters) > 20
    for address in chapters:
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, address


def test_help_opens_the_section_on_this_page(pages, researcher):
    page = pages.open("/lineups/bulk", researcher=researcher)
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Help").click()
    expect(opened.value.get_by_role("heading", name="In bulk")).to_be_in_viewport()


@pytest.mark.parametrize("name", ["first-lineup", "first-study", "first-class"])
def test_a_tutorial_can_be_followed_to_the_results_that_it_quotes(browser, tmp_path, name):
    with lab_in(browser, tmp_path) as lab:
        tutorials.WALKS[name](lab)
        assert lab.get("/studies")
