"""Pages that keep themselves up to date, and screens that are tapped twice."""

from playwright.sync_api import expect
from sqlalchemy import update

from app import db
from app.lineups.models import Lineup
from tests.support.classes import Teacher
from tests.support.lab import SimulatedWitness

# Everything that the toolbar lies over, whether or not it is showing.
UNDER_THE_TOOLBAR = """() => {
  const bar = document.querySelector(".toolbar").getBoundingClientRect();
  const parts = document.querySelectorAll(".slide > :not(.overlay) :is(.panel, p, li, .button)");
  return [...parts].filter((part) => {
    const box = part.getBoundingClientRect();
    return box.right > bar.left + 1 && box.bottom > bar.top + 1;
  }).map((part) => part.outerHTML);
}"""


def come_back(page):
    """Returning to a tab refreshes it at once."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def test_the_overview_says_when_the_study_fills(pages, client, researcher):
    study = researcher.study(target_evaluations=1)
    page = pages.open(f"/studies/{study['id']}", researcher=researcher)
    ticked = page.locator("[name=lineup_ids]").first
    ticked.check()
    SimulatedWitness(client, study).finish()
    come_back(page)
    expect(page.get_by_text("This study is full")).to_be_visible()
    expect(ticked).to_be_checked()


def test_results_move_on_together_and_keep_what_a_person_is_doing(pages, client, researcher):
    lineup_ids = researcher.lineups()
    study = researcher.study(lineup_ids)
    here = f"/studies/{study['id']}/results"
    researcher.submit(f"{here}/reveal")
    SimulatedWitness(client, study).answer()
    page = pages.open(f"{here}?q=lineup", researcher=researcher)

    def one_more():
        SimulatedWitness(client, study).answer()
        come_back(page)

    page.get_by_label("Search").fill("half typed")
    table = page.get_by_role("region", name="Results by lineup")
    table.get_by_role("cell").first.click()
    one_more()
    expect(table.get_by_role("cell").first).to_have_text("2")
    expect(page.locator(".stats dd").nth(1)).to_have_text("2")
    expect(table).to_be_focused()
    expect(page.get_by_label("Search")).to_have_value("half typed")

    page.goto(f"{here}/lineups/{lineup_ids[0]}")
    before = page.locator(".verdict").inner_text()
    page.locator(".panel.real").click()
    one_more()
    expect(page.locator(".panel.real .panel-tally")).to_have_text("3")
    expect(page.locator(".verdict")).not_to_have_text(before)
    expect(page.get_by_role("dialog")).to_be_visible()

    page.goto(f"{here}/checks")
    page.get_by_text("Set α yourself").click()
    page.get_by_label("α", exact=True).fill("x")
    page.reload()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_be_visible()
    page.route("**/checks", lambda route: route.abort())
    come_back(page)
    expect(page.get_by_text("may be out of date")).to_be_visible()
    page.unroute("**/checks")
    researcher.api("POST", f"/studies/{study['id']}/close")
    come_back(page)
    expect(page.get_by_role("heading", level=1)).to_contain_text("Closed")
    expect(page.get_by_text("may be out of date")).to_have_count(0)
    expect(page.get_by_role("alert")).to_be_visible()
    expect(page.get_by_text("Your unsaved changes are back")).to_be_visible()
    expect(page.get_by_label("α", exact=True)).to_be_focused()
    expect(page.get_by_label("α", exact=True)).to_have_value("x")


def test_a_draft_says_when_its_lineups_are_built_and_keeps_its_ticks(pages, researcher):
    lineup_ids = researcher.lineups(9)

    def set_ready(ready):
        with db.write() as session:
            session.execute(update(Lineup).where(Lineup.id == lineup_ids[0]).values(ready=ready))

    set_ready(False)
    study = researcher.study(lineup_ids, open=False, live=True)
    page = pages.open(f"/studies/{study['id']}", researcher=researcher)
    expect(page.get_by_text("Before it can open")).to_be_visible()
    page.get_by_role("searchbox").fill("lineup 3")
    page.get_by_label("Lineup 3").check()
    set_ready(True)
    come_back(page)
    expect(page.get_by_role("button", name="Open the class")).to_be_visible()
    expect(page.get_by_label("Lineup 3")).to_be_checked()
    expect(page.get_by_label("Lineup 4")).to_be_hidden()


def test_a_double_tap_moves_one_stage_and_removes_one_name(pages, client, researcher):
    teacher = Teacher(researcher, researcher.lineups(2), leaderboard=True, names="optional")
    students = [SimulatedWitness(client, teacher.study, nickname=name) for name in ("Ada", "Bo", "Cy")]
    teacher.go("next")
    for student in students:
        student.answer()
    remote = pages.open(f"{teacher.path}/remote", researcher=researcher, phone=True, device_scale_factor=1)
    projector = pages.open(f"{teacher.path}/projector", researcher=researcher)

    def double_tap(button, then):
        """The second tap comes in the very frame in which the screen has changed."""
        button.tap(trial=True)
        box = button.bounding_box()
        again = """([x, y, selector]) => new MutationObserver((_, observer) => {
          if (!document.querySelector(selector)) return;
          observer.disconnect();
          document.elementFromPoint(x, y).click();
        }).observe(document.body, { subtree: true, childList: true, attributes: true })"""
        remote.evaluate(again, [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, then])
        button.tap()
        expect(remote.locator(then)).to_be_visible()
        expect(remote.locator("#move")).to_be_enabled()

    def assert_clear_of_the_toolbar(stage):
        expect(projector.locator(".slide")).to_have_attribute("data-stage", stage)
        for width, height in (1120, 630), (1024, 768), (1920, 1080):
            projector.set_viewport_size({"width": width, "height": height})
            assert projector.evaluate(UNDER_THE_TOOLBAR) == []

    assert_clear_of_the_toolbar("voting")
    double_tap(remote.locator("#move"), "[data-stage=votes]")
    assert teacher.screen()["version"] == 2
    teacher.go("revealed")
    assert_clear_of_the_toolbar("revealed")
    double_tap(remote.get_by_role("button", name="Remove the name Ada"), ".undo")
    expect(projector.locator(".leaders bdi")).to_have_text(["Bo", "Cy"])
    remote.get_by_role("button", name="Undo").tap()
    expect(projector.locator(".leaders bdi")).to_have_text(["Ada", "Bo", "Cy"])


def test_opening_a_study_asks_about_unsaved_changes_to_its_design(pages, researcher):
    study = researcher.study(open=False)
    page = pages.open(f"/studies/{study['id']}/design", researcher=researcher)
    page.get_by_text("Consent, instructions and screen size").click()
    page.locator("[name=consent]").fill("A form that was never saved.")
    page.goto(f"/studies/{study['id']}")
    asked = []
    page.once("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    page.get_by_role("button", name="Open the study").click()
    assert asked == ["The design has changes that you did not save. Go on without them?"]
    assert researcher.api("GET", f"/studies/{study['id']}").json()["status"] == "draft"
