import json

import pytest
from playwright.sync_api import expect
from sqlalchemy import select

from app import db
from app.witnesses.models import Answer, Trial
from tests.support.browsing import assert_accessible, launch_options, pick
from tests.support.witnesses import listed


def answers(study):
    with db.read() as session:
        query = select(Answer).join(Trial).where(Trial.study_id == study["id"]).order_by(Answer.created_at)
        return session.scalars(query).all()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


@pytest.fixture
def without_cookies(browser, tmp_path):
    """A browser whose own setting blocks cookies, and with them storage."""
    (tmp_path / "Default").mkdir()
    blocked = {"profile": {"default_content_setting_values": {"cookies": 2}}}
    (tmp_path / "Default" / "Preferences").write_text(json.dumps(blocked))
    context = browser.browser_type.launch_persistent_context(tmp_path, **launch_options())
    yield context
    context.close()


def test_a_prolific_witness_gets_paid_through_a_reload_and_a_spell_offline(without_cookies, researcher):
    study = researcher.study(
        researcher.lineups(2),
        practice_lineup_ids=researcher.lineups(),
        practice_pass_mark=1,
        shuffle_panels=False,
        consent="We store your **picks**.",
        questions=[{"label": "Age", "options": ["Under 18", "Adult"]}],
        reasons=["Trend", "Outliers"],
        confidence=["A guess", "Certain"],
        recruiter={"kind": "prolific", "endings": {"completed": {"code": "C0FFEE"}}},
    )
    # Answered here, so that no request leaves the machine.
    without_cookies.route("https://app.prolific.com/**", lambda route: route.fulfill(body="A stand-in"))
    page = without_cookies.new_page()
    page.goto(study["url"].replace("{{%", "my-").replace("%}}", ""))
    assert page.evaluate("(() => { try { localStorage } catch { return 'blocked' } })()") == "blocked"
    assert_accessible(page)
    button(page, "I agree, start").click()
    page.get_by_label("Adult").check()
    button(page, "Continue").click()

    page.get_by_label("Certain").check()
    pick(page, 7)
    expect(page.get_by_text("You found it: plot 7")).to_be_visible()
    button(page, "Continue").click()

    expect(page.get_by_text("1 of 2")).to_be_visible()
    button(page, "Plot 4").click()
    page.reload()
    expect(button(page, "Plot 4")).to_have_attribute("aria-pressed", "true")
    assert_accessible(page)
    page.get_by_label("Outliers").check()
    page.get_by_label("A guess").check()
    without_cookies.set_offline(True)
    button(page, "Confirm plot 4").click()
    expect(page.get_by_text("Your pick is kept")).to_be_visible()
    expect(page.get_by_text("1 of 2")).to_be_visible()
    assert len(answers(study)) == 1
    without_cookies.set_offline(False)

    expect(page.get_by_text("2 of 2")).to_be_visible()
    page.get_by_label("Certain").check()
    pick(page, 9)
    expect(page.get_by_text("C0FFEE")).to_be_visible()
    page.wait_for_url("https://app.prolific.com/submissions/complete?cc=C0FFEE")
    stored = answers(study)
    assert [(answer.picks, answer.reasons, answer.confidence) for answer in stored] == [
        ([7], None, 2),
        ([4], ["Outliers"], 1),
        ([9], None, 2),
    ]
    assert all(answer.seconds > 0 and answer.viewport_width for answer in stored)
    assert [(row["external_id"], row["state"]) for row in listed(researcher, study)] == [
        ("my-PROLIFIC_PID", "finished")
    ]


def test_a_confirmed_pick_outlives_a_failing_server_and_a_closed_tab(pages, researcher):
    study = researcher.study(shuffle_panels=False)
    page = pages.open(study["url"], phone=True)
    page.route("**/answers", lambda route: route.fulfill(status=200, body="<p>Log in to the wifi</p>"))
    button(page, "Start").tap()
    pick(page, 12)
    expect(page.get_by_text("Your pick is kept")).to_be_visible()
    again = page.context.new_page()
    page.close()
    again.goto(study["url"])
    again.get_by_role("button", name="Continue as").click()
    expect(again.get_by_text("Your answers are saved")).to_be_visible()
    assert [answer.picks for answer in answers(study)] == [[12]]


def test_the_keyboard_moves_enlarges_and_picks_in_another_language(pages, researcher):
    texts = {"start": "Los", "panel": "Bild {panel}", "confirm": "Bild {panel} bestätigen"}
    study = researcher.study(
        researcher.lineups(2), language="de", texts=texts, max_picks=2, allow_cannot_tell=True
    )
    page = pages.open(study["url"])
    button(page, "Los").press("Enter")
    expect(button(page, "Bild 1")).to_be_visible()
    for key in ("Tab", "ArrowDown", "ArrowRight", "Space", "z", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.get_by_role("dialog", name="Bild 8")).to_be_visible()
    assert_accessible(page)
    page.keyboard.press("Enter")
    button(page, "Bild 7, 8 bestätigen").press("Enter")
    expect(page.get_by_text("2 of 2")).to_be_visible()
    button(page, "I cannot tell").click()
    button(page, "Confirm").click()
    expect(page.get_by_text("Your answers are saved")).to_be_visible()
    assert [answer.screen_picks for answer in answers(study)] == [[7, 8], []]


def test_time_with_the_tab_hidden_is_recorded(pages, researcher):
    study = researcher.study()
    page = pages.open()
    page.clock.set_fixed_time(1000)
    page.goto(study["url"])
    button(page, "Start").click()
    page.wait_for_function("() => JSON.stringify(history.state).includes('shownAt')")
    for moment, hidden in [(1002, True), (1007, False)]:
        page.clock.set_fixed_time(moment)
        page.evaluate(
            """(value) => {
                Object.defineProperty(document, "hidden", { value, configurable: true });
                document.dispatchEvent(new Event("visibilitychange"));
            }""",
            hidden,
        )
    page.clock.set_fixed_time(1010)
    pick(page, 1)
    expect(page.get_by_text("Your answers are saved")).to_be_visible()
    assert [(answer.seconds, answer.hidden_seconds) for answer in answers(study)] == [(10, 5)]


def test_a_design_is_typed_corrected_and_previewed(pages, researcher):
    study = researcher.study(open=False)
    page = pages.open(f"/studies/{study['id']}/design", researcher=researcher)
    page.get_by_text("Background questions").click()
    button(page, "Add a question").click()
    page.get_by_label("Wording").fill("Do you wear glasses?")
    page.get_by_label("Options, one on each line").fill("Yes\nYes")
    button(page, "Save the design").click()
    expect(page.locator(".field", has_text="Options, one on each line")).to_contain_text(
        "“Yes” is listed twice"
    )
    assert_accessible(page)
    page.get_by_label("Options, one on each line").fill("Yes\nNo")
    button(page, "Save the design").click()
    expect(page.get_by_text("The design is saved.")).to_be_visible()

    page.goto(page.get_by_role("link", name="Preview as a witness").get_attribute("href"))
    button(page, "Start").click()
    page.get_by_label("Yes").check()
    button(page, "Continue").click()
    pick(page, 3)
    expect(page.get_by_text("Your answers are saved")).to_be_visible()
    assert listed(researcher, study) == []
