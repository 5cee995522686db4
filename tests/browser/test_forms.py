"""What every form does: it keeps what was typed, shows what is wrong, and acts only when asked."""

import re

from playwright.sync_api import expect

from app.web import csrf
from tests.support.browsing import AS_SAFARI_15, assert_accessible
from tests.support.building import add_dataset
from tests.support.lab import Researcher, ok


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def open_design(pages, researcher):
    study = ok(researcher.api("POST", "/studies", json={"title": "Ours", "lineup_ids": researcher.lineups()}))
    page = pages.open(f"/studies/{study['id']}/design", researcher=researcher)
    page.get_by_text("Consent, instructions and screen size").click()
    return study["id"], page


def test_typed_text_outlasts_a_visit_elsewhere_but_overrides_nobody(pages, researcher):
    study_id, page = open_design(pages, researcher)
    consent, instructions = page.locator("[name=consent]"), page.locator("[name=instructions]")
    consent.fill("My consent")
    instructions.fill("My instructions")
    page.get_by_text("Background questions").click()
    button(page, "Add a question").click()
    page.get_by_label("Wording").fill("Age")
    page.get_by_role("link", name="Overview").click()

    other = pages.open(f"/studies/{study_id}/design", researcher=researcher)
    other.get_by_text("Consent, instructions and screen size").click()
    other.locator("[name=instructions]").fill("Theirs")
    button(other, "Save the design").click()
    expect(other.locator(".note.good")).to_be_visible()

    page.get_by_role("link", name="Design", exact=True).click()
    expect(consent).to_be_visible()
    expect(consent).to_have_value("My consent")
    expect(page.get_by_label("Wording")).to_have_value("Age")
    expect(instructions).to_have_value("Theirs")
    expect(page.locator(".draft.warn")).to_contain_text("My instructions")
    assert_accessible(page)
    button(page, "Use mine").click()
    button(page, "Save the design").click()
    expect(page.locator(".note.good")).to_be_visible()
    page.goto(f"/studies/{study_id}/design")
    expect(consent).to_have_value("My consent")
    expect(instructions).to_have_value("My instructions")
    expect(page.locator(".draft")).to_have_count(0)


def test_an_invalid_field_in_a_folded_section_is_shown(pages, researcher):
    _, page = open_design(pages, researcher)
    width = page.get_by_label("Least window width")
    width.fill("-5")
    page.get_by_text("Consent, instructions and screen size").click()
    button(page, "Save the design").click()
    expect(width).to_be_focused()


def test_enter_starts_no_class_and_a_draft_is_not_for_the_next_person(pages, researcher, client, server):
    page = pages.open("/lessons", researcher=researcher)
    page.locator("main a[href*='/lessons/']").first.click()
    page.wait_for_url("**/lessons/*")
    title, posted = page.get_by_label("Title"), []
    page.on("request", lambda request: request.method == "POST" and posted.append(request.url))
    title.fill("Private")
    title.press("Enter")
    page.reload()
    expect(title).to_have_value("Private")
    assert not posted

    page.goto("/manual")
    page.context.add_cookies([{"name": csrf.COOKIE, "value": Researcher(client).cookie, "url": server.url}])
    page.go_back()
    expect(title).not_to_have_value("Private")
    assert "Private" not in page.evaluate("JSON.stringify(sessionStorage)")
    title.fill("Private")
    page.goto("/account")
    button(page, "Sign out").click()
    expect(page).to_have_url(re.compile("/login"))
    assert "Private" not in page.evaluate("JSON.stringify(sessionStorage)")


def test_each_button_saves_all_that_was_typed_even_without_a_submitter(pages, researcher):
    page = pages.open(researcher=researcher)
    page.add_init_script(AS_SAFARI_15)
    page.goto(f"/datasets/{add_dataset(researcher)}")
    page.get_by_label("Missing codes of day").fill("0; -99")
    page.get_by_label("Test").select_option("!=")
    page.get_by_label("Value", exact=True).fill("5")
    page.get_by_label("Value", exact=True).press("Enter")
    expect(page.get_by_text("47 rows of 48 pass")).to_be_visible()
    expect(page.get_by_text('"-99" matches no cell')).to_be_visible()
    button(page, "Remove").click()
    expect(page.get_by_text("48 rows and 6 columns")).to_be_visible()
    expect(page.get_by_label("Missing codes of day")).to_have_value("0; -99")
    expect(page.locator(".draft")).to_have_count(0)


def test_back_keeps_the_builder_and_the_bulk_designs(pages, researcher):
    address = f"/lineups/new?dataset={add_dataset(researcher)}"
    page = pages.open(address, researcher=researcher)
    page.get_by_label("Panels").fill("4")
    page.get_by_label("Does my model fit?").check()
    page.get_by_label("Model formula").fill("y ~ arm + x")
    button(page, "Make the lineup").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Residual plot of y ~ arm + x")
    page.go_back()
    expect(page.locator(".hypothesis")).to_contain_text("y ~ arm + x")
    expect(page.get_by_label("Model formula")).to_have_value("y ~ arm + x")
    expect(page.get_by_label("Panels")).to_have_value("4")
    button(page, "Discard them").click()
    expect(page.get_by_label("Panels")).to_have_value("20")

    page.goto("/lineups/bulk")
    button(page, "Add a design").click()
    page.get_by_label("Name", exact=True).fill("Mine")
    page.get_by_label("Slope").uncheck()
    expect(page.get_by_text("Tick those data again")).to_be_visible()
    page.reload()
    expect(page.get_by_text("Tick those data again")).to_be_visible()
    page.get_by_label("Slope").check()
    expect(page.get_by_label("Name", exact=True)).to_have_value("Mine")


def test_a_question_of_encoding_is_answered_beside_the_file(pages, researcher):
    page = pages.open("/results/upload", researcher=researcher)
    content = "lineup,witness,picks,true_panel,panels\nPlzeň,w,1,1,20\n".encode("cp1250")
    page.get_by_label("File").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": content})
    button(page, "Upload and analyse").click()
    page.get_by_label("Encoding").select_option(label='"Plzeň" in Windows, Central European')
    button(page, "Upload and analyse").click()
    expect(page.get_by_text("Plzeň", exact=True).first).to_be_visible()


def test_what_is_typed_before_the_scripts_arrive_is_kept_too(pages, researcher):
    page, held = pages.open(researcher=researcher), []
    page.route("**/drafts.js", lambda route: held.append(route), times=1)
    with page.expect_request("**/drafts.js"):
        page.goto("/studies/new", wait_until="commit")
    page.get_by_label("Title").fill("Early")
    held[0].continue_()
    page.wait_for_load_state()
    page.reload()
    expect(page.get_by_label("Title")).to_have_value("Early")
