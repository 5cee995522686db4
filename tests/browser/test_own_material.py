"""Each kind of import goes through a study to a p-value."""

import re

import pytest
from playwright.sync_api import expect
from scipy.stats import betabinom

from tests.support.browsing import assert_accessible, pick
from tests.support.lab import SimulatedWitness, ok
from tests.support.own_material import facets, long_table, observed, panel, saved, stan_csv, zipped


def choose_file(page, label, name, content):
    content = content.encode() if isinstance(content, str) else content
    page.get_by_label(label).set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})


def press(page, name):
    page.get_by_role("button", name=name).click()


def check_p_value(page, researcher, lineup_id, panels, click=pick, *, open_page):
    """Two witnesses of three find the real panel, one of them in a browser."""
    study = researcher.study([lineup_id], shuffle_panels=False)
    real = ok(researcher.api("POST", f"/lineups/{lineup_id}/reveal"))["position"]
    for choice in (real, real % panels + 1):
        witness = SimulatedWitness(researcher.client, study)
        ok(witness.send(witness.step(), [choice]))
    phone = open_page(study["url"], phone=True)
    press(phone, "Start")
    with phone.expect_response("**/answers"):
        click(phone, real)
    (result,) = ok(researcher.api("GET", f"/studies/{study['id']}/results"))["lineups"]
    assert (result["evaluations"], result["detections"]) == (3, 2)
    expected = betabinom.sf(1, 3, result["alpha"], (panels - 1) * result["alpha"])
    assert result["p_value"] == pytest.approx(expected)
    page.goto(f"/studies/{study['id']}/results")
    expect(page.get_by_role("main")).to_contain_text(f"{expected:#.3g}")


def test_an_ambiguous_table_is_asked_about_and_corrected(pages, researcher):
    page = pages.open("/datasets", researcher=researcher, phone=True)
    choose_file(page, "Data file", "empty.csv", "\n")
    press(page, "Upload")
    expect(page.get_by_role("alert")).to_have_text("The file is empty.")
    assert_accessible(page)
    rows = "seen,pressure\n03/04/2026,80\n04/04/2026,0\n05/04/2026,ca. 70\n06/04/2026,90\n"
    choose_file(page, "Data file", "clinic.csv", rows)
    press(page, "Upload")
    page.get_by_label("3 April 2026, day first").check()
    assert_accessible(page)
    press(page, "Continue")
    expect(page.get_by_text('row 4 has "ca. 70"')).to_be_visible()
    press(page, "Numbers, with those cells missing")
    expect(page.get_by_label("Type of pressure")).to_have_value("number")
    page.get_by_label("Missing codes of pressure").fill("0")
    press(page, "Save the columns")
    expect(page.get_by_text("80 to 90, mean 85")).to_be_visible()
    page.get_by_label("Test").select_option("is below")
    page.get_by_label("Value", exact=True).fill("2026-04-05")
    press(page, "Add the filter")
    expect(page.get_by_text("2 rows of 4 pass")).to_be_visible()
    assert page.locator("main :is(img, svg, canvas)").count() == 0
    assert_accessible(page)


@pytest.mark.parametrize("kind", ["long table", "replicates"])
def test_own_decoys(pages, researcher, kind):
    page = pages.open("/imports", researcher=researcher)
    page.get_by_role("link", name="Bring decoys").click()
    choose_file(page, "Data file", "table.csv", long_table() if kind == "long table" else observed().to_csv())
    press(page, "Upload")
    if kind == "long table":
        page.get_by_label("Number of the real panel").fill("4")
    else:
        page.get_by_label("Observed response").select_option("y")
        choose_file(page, re.compile("^Replicates"), "output.csv", stan_csv())
    assert_accessible(page)
    press(page, "Make the lineup")
    panels = 6 if kind == "long table" else 9
    expect(page.locator("lineup-grid .panel")).to_have_count(panels)
    check_p_value(page, researcher, page.url.rpartition("/")[2], panels, open_page=pages.open)


def test_own_images(pages, researcher):
    files = {"whole.png": saved(facets()), **{f"cut/{n}.png": panel(50 * n) for n in range(1, 5)}}
    page = pages.open("/imports", researcher=researcher)
    assert_accessible(page)
    choose_file(page, "Zip of", "a.zip", zipped("file,position,grid\nwhole.png,7,2x3\nlost,1,\n", files))
    press(page, "Check and preview")
    expect(page.get_by_role("alert").get_by_role("listitem")).to_have_count(2)
    choose_file(page, "Zip of", "a.zip", zipped("file,position,grid\nwhole.png,5,2x3\ncut,3,\n", files))
    held_script = []
    page.route("**/regions.js", lambda route: held_script.append(route))
    page.get_by_role("button", name="Check and preview").click()

    page.get_by_label("Top margin").fill("5")
    held_script[0].continue_()
    expect(page.locator(".panel").first).to_be_visible()
    assert page.locator(".panel").first.evaluate("panel => panel.style.top") == "5%"
    page.get_by_label("Top margin").fill("0")
    page.get_by_label("Left margin").fill("15")
    assert page.locator(".panel").first.evaluate("panel => panel.style.left") == "15%"
    assert_accessible(page)
    press(page, "Next")
    expect(page.get_by_text("4 panels, shuffled")).to_be_visible()
    press(page, "Import 2 lineups")
    expect(page.get_by_text("Imported 2 lineups")).to_be_visible()
    whole, cut = ok(researcher.api("GET", f"/imports/images/{page.url.rpartition('/')[2]}"))["lineup_ids"]
    press(page, "Create study")
    expect(page.get_by_role("link", name="whole")).to_be_visible()

    def tap_the_picture(phone, real):
        """Panel 5 of the drawing lies at (160, 140) of 340 × 210 pixels."""
        expect(phone.get_by_role("button", name="Plot 5", exact=True)).to_be_visible()
        assert phone.locator(".panel").first.evaluate("panel => panel.style.left") == "15%"
        box = phone.locator(".uncut > img").bounding_box()
        phone.touchscreen.tap(box["x"] + box["width"] * 160 / 340, box["y"] + box["height"] * 140 / 210)
        press(phone, f"Confirm plot {real}")

    check_p_value(page, researcher, whole, 6, tap_the_picture, open_page=pages.open)
    check_p_value(page, researcher, cut, 4, open_page=pages.open)


def test_an_unclear_grid_is_looked_at_and_later_corrected(pages, researcher):
    files = {"clear.png": saved(facets()), "bare.png": panel(200, (340, 210))}
    page = pages.open("/imports", researcher=researcher, phone=True)
    choose_file(page, "Zip of", "a.zip", zipped("file,position,grid\nclear,5,2x3\nbare,3,2x3\n", files))
    press(page, "Check and preview")
    fits = page.get_by_label("Each outline holds one panel")
    expect(fits).to_be_visible()
    press(page, "Next")
    expect(fits).to_be_hidden()
    press(page, "Import 2 lineups")
    expect(page.get_by_role("alert")).to_contain_text("lineup 2")
    fits.check()
    press(page, "Import 2 lineups")
    expect(page.get_by_text("Imported 2 lineups")).to_be_visible()

    clear, _ = ok(researcher.api("GET", f"/imports/images/{page.url.rpartition('/')[2]}"))["lineup_ids"]
    page.goto(f"/lineups/{clear}")
    page.get_by_role("link", name="Correct the click regions").click()
    page.get_by_label("Left margin").fill("20")
    assert_accessible(page)
    press(page, "Save")
    expect(page.get_by_text("Saved.")).to_be_visible()
    left, top, *_ = ok(researcher.api("GET", f"/lineups/{clear}"))["regions"][0]
    assert (left, top) == (0.2, pytest.approx(20 / 210, abs=0.01))
