from playwright.sync_api import expect

from tests.support.amending import amend
from tests.support.browsing import assert_accessible, pick
from tests.support.lab import ok


def test_a_witness_under_way_gets_the_corrected_wording(researcher, pages):
    study = researcher.study(researcher.lineups(2, panels=4, position=1), reasons=["Trend"], max_picks=1)
    here = f"/studies/{study['id']}"
    witness = pages.open(study["url"])
    witness.get_by_role("button", name="Start").click()
    expect(witness.get_by_role("heading", name="the most different")).to_be_visible()

    editor = pages.open(f"{here}/design", researcher=researcher, phone=True)
    expect(editor.get_by_label("Lineups for each witness")).to_be_disabled()
    editor.get_by_text("Replace any text").click()
    editor.locator("[name='texts.prompt']").fill("Which of the {total} stands out?")
    editor.get_by_role("button", name="Save the amendment").click()
    expect(editor.get_by_text("this is now version 2")).to_be_visible()
    editor.get_by_role("link", name="Amendments").click()
    expect(editor.locator("ins").last).to_contain_text("stands out?")
    assert_accessible(editor)

    pick(witness, 1)
    expect(witness.get_by_role("heading", name="Which of the 4 stands out?")).to_be_visible()
    pick(witness, 1)
    expect(witness.get_by_text("Your answers are saved")).to_be_visible()
    rows = ok(researcher.api("GET", f"{here}/responses.csv")).text.splitlines()[1:]
    assert sorted(row.rpartition(",")[2] for row in rows) == ["1", "2"]


def test_a_witness_is_not_told_that_they_agreed_to_a_later_consent_form(researcher, pages):
    study = researcher.study(consent="Kept for a year")
    witness = pages.open(study["url"])
    witness.get_by_role("button", name="I agree").click()
    expect(witness.get_by_role("heading", name="the most different")).to_be_visible()
    ok(amend(researcher, study, consent="Kept for ever"))
    witness.reload()
    witness.get_by_role("button", name="Instructions").click()
    expect(witness.get_by_role("dialog")).to_contain_text("Kept for ever")
    expect(witness.get_by_role("dialog")).not_to_contain_text("agreed")


def test_the_second_editor_is_told_and_keeps_what_they_typed(researcher, pages):
    recruiter = {"kind": "prolific", "endings": {"no_consent": {"code": "HIDDEN"}}}
    path = f"/studies/{researcher.study(open=False, recruiter=recruiter)['id']}/design"
    first, second = (pages.open(path, researcher=researcher) for _ in range(2))
    first.get_by_label("Title").fill("Theirs")
    first.get_by_text("Recruiter and ending").click()
    first.locator("[name='recruiter.kind']").select_option("none")
    first.get_by_role("button", name="Save the design").click()
    expect(first.get_by_text("The design is saved")).to_be_visible()

    second.get_by_label("Title").fill("Mine")
    second.get_by_role("button", name="Save the design").click()
    expect(second.get_by_role("alert")).to_contain_text("Title: “Theirs”")
    expect(second.get_by_label("Title")).to_have_value("Mine")
    second.get_by_role("button", name="Save the design").click()
    expect(second.get_by_text("changes were kept too")).to_contain_text("Recruiter")
    expect(second.get_by_role("heading", level=1)).to_contain_text("Mine")
    assert "HIDDEN" not in researcher.get(path).text
