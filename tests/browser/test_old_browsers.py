"""With a feature taken away, a page either does the right thing or says why it cannot."""

import re

import pytest
from playwright.sync_api import expect

from app import db
from app.studies.models import Study
from tests.support.browsing import AS_SAFARI_15, assert_accessible, pick
from tests.support.classes import Teacher
from tests.support.witnesses import listed

WITHOUT_NEWER_BUILT_INS = """
  for (const name of ["toSorted", "at", "findLast"]) delete Array.prototype[name];
  delete AbortSignal.timeout; delete window.structuredClone; delete HTMLFormElement.prototype.requestSubmit;
"""


def open_with(pages, script, path, **options):
    page = pages.open(**options)
    page.add_init_script(script)
    page.goto(path)
    return page


def shows_only(page, text):
    assert text in page.locator("body").inner_text()
    expect(page.locator("main")).to_be_hidden()


def without_container_queries(route):
    css = route.fetch().text()
    route.fulfill(
        content_type="text/css", body=re.sub(r"(?<=@)container|container-type|cqw|dvh", "unknown", css)
    )


def test_a_witness_in_safari_15_declines_or_gets_a_grid_that_fits(pages, researcher):
    study = researcher.study(consent="May we?", shuffle_panels=False)
    page = pages.open(phone=True)
    page.add_init_script(AS_SAFARI_15 + WITHOUT_NEWER_BUILT_INS)
    page.route("**/*.css", without_container_queries)
    page.goto(study["url"])
    page.get_by_role("button", name="I do not agree").tap()
    expect(page.get_by_text("You chose not to take part")).to_be_visible()
    assert listed(researcher, study) == []

    page.reload()
    page.get_by_role("button", name="I agree").press("Enter")
    expect(page.locator(".tile")).to_have_count(20)
    assert page.locator("lineup-grid").evaluate("(grid) => getComputedStyle(grid).containerType") == "normal"
    boxes = [tile.bounding_box() for tile in page.locator(".tile").all()]
    assert len({box["x"] for box in boxes}) == 3
    assert min(box["height"] for box in boxes) > 100
    pick(page, 7)
    expect(page.get_by_text("Your answers are saved")).to_be_visible()


def test_without_a_time_limit_of_the_browsers_own_a_stalled_answer_is_sent_again(pages, researcher):
    study = researcher.study()
    page = pages.open()
    page.clock.install()
    page.add_init_script(WITHOUT_NEWER_BUILT_INS)
    page.route("**/answers", lambda _: None, times=1)
    page.goto(study["url"])
    page.get_by_role("button", name="Start").press("Enter")
    with page.expect_request("**/answers"):
        pick(page, 7)
    page.clock.fast_forward(15_000)
    expect(page.get_by_text("Your answers are saved")).to_be_visible()
    assert [row["answered"] for row in listed(researcher, study)] == [1]


def test_homework_is_homework_where_form_data_loses_the_button(pages, researcher):
    study = Teacher(researcher).study
    page = open_with(pages, AS_SAFARI_15, f"/studies/{study['id']}/again", researcher=researcher)
    page.get_by_role("button", name="Set as homework").click()
    page.wait_for_url(lambda address: study["id"] not in address)
    with db.read() as session:
        homework = session.get_one(Study, page.url.split("/")[4])
    assert (homework.kind.has_stages, homework.design.feedback) == (False, True)


@pytest.mark.parametrize("can_parse", [True, False])
def test_an_older_browser_is_told_so_in_the_studys_words_and_stores_nothing(pages, researcher, can_parse):
    study = researcher.study(texts={"too_old": "Zu alt"})
    page = pages.open(phone=True)
    page.add_init_script("CSS.supports = () => false")
    if not can_parse:
        page.route("**/witness/main.js", lambda route: route.abort())
    page.goto(f"{study['url']}#{'t' * 32}")
    shows_only(page, "Zu alt")
    assert_accessible(page)
    assert page.evaluate("[localStorage.length, history.state, document.cookie]") == [0, None, ""]
    assert listed(researcher, study) == []


def test_safari_15_gets_no_researchers_page_but_can_read_the_manual_and_join(pages, researcher):
    teacher = Teacher(researcher)
    page = open_with(pages, WITHOUT_NEWER_BUILT_INS, "/forward", researcher=researcher)
    shows_only(page, "too old")
    page.goto(f"{teacher.path}/projector")
    shows_only(page, "too old")
    page.get_by_role("link", name="another that is supported").click()
    expect(page.get_by_role("heading", name="Browsers")).to_be_visible()

    visitor = open_with(pages, WITHOUT_NEWER_BUILT_INS, "/login")
    shows_only(visitor, "too old")
    visitor.goto("/")
    visitor.get_by_label("Code").fill(teacher.study["code"])
    visitor.get_by_role("button", name="Join").click()
    expect(visitor.get_by_role("button", name="Start")).to_be_visible()


def test_with_scripts_off_a_message_replaces_the_page(pages, researcher):
    teacher = Teacher(researcher)
    page = pages.open(researcher=researcher, java_script_enabled=False)
    for path in f"/join/{teacher.study['code']}", f"{teacher.path}/projector", teacher.path:
        page.goto(path)
        shows_only(page, "needs JavaScript")
    assert listed(researcher, teacher.study) == []
