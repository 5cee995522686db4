"""From an empty installation to a p-value, as people would do it."""

import csv
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from playwright.sync_api import expect
from scipy import stats

from tests.support.browsing import Pages, assert_accessible, pick
from tests.support.building import sample_frame
from tests.support.installation import ROOT, Server

WITNESSES = 4


def click(page, name, role="button"):
    page.get_by_role(role, name=name, exact=role == "button").first.click()


def create_owner(pages, server):
    page = pages.open(re.search(r"http\S+/welcome/\S+", server.log.read_text())[0])
    page.get_by_label("Email address").fill("owner@example.org")
    page.get_by_label("Password").fill("a long password")
    click(page, "Create account")
    expect(page.get_by_role("link", name="Bring your data")).to_be_visible()
    return page


def make_lineup(page, look):
    click(page, "Bring your data", "link")
    table = sample_frame()[["x", "y"]].to_csv(index=False).encode()
    page.get_by_label("Data file").set_input_files(
        {"name": "trial.csv", "mimeType": "text/csv", "buffer": table}
    )
    click(page, "Upload")
    click(page, "Make a lineup", "link")
    expect(page.locator("[data-preview] .panel").first).to_be_visible()
    click(page, "Make the lineup")
    expect(page.get_by_role("button", name="Reveal")).to_be_visible()
    expect(page.locator(".panel")).to_have_count(20)
    expect(page.locator(".panel.real")).to_have_count(0)
    look(page)


def walk(browser, server, witnesses, look=lambda page: None):
    with Pages(browser, server.url) as pages:
        page = create_owner(pages, server)
        look(page)
        make_lineup(page, look)
        click(page, "Put in a study")
        click(page, "Open the study")
        code = page.locator("#study-code").inner_text()
        expect(page.get_by_alt_text("QR code")).not_to_have_js_property("naturalWidth", 0)
        look(page)

        for number in range(witnesses):
            witness = pages.open("/join", phone=number == 0)
            witness.get_by_label("Code").fill(code.lower())
            click(witness, "Join")
            click(witness, "Start")
            expect(witness.locator(".panel")).to_have_count(20)
            if number == 0:
                look(witness)
            # The last one looks elsewhere.
            found = steepest_panel(witness)
            pick(witness, found if number < witnesses - 1 else found % 20 + 1)
            expect(witness.get_by_text("Your answers are saved")).to_be_visible()
            witness.close()

        detections = witnesses - 1
        click(page, "Results", "link")
        cells = page.locator("#lineups tbody tr").first.locator("td")
        expect(cells.first).to_have_text(str(witnesses))
        _, shown_detections, _, p_value, _, p_binomial, p_rank = cells.all_inner_texts()
        assert int(shown_detections) == detections
        assert number_in(p_value) == pytest.approx(
            stats.betabinom.sf(detections - 1, witnesses, 0.2, 3.8), rel=0.05
        )
        assert number_in(p_binomial) == pytest.approx(
            stats.binom.sf(detections - 1, witnesses, 0.05), rel=0.05
        )
        assert number_in(p_rank) == (0.05 if detections > 1 else 0.1)
        expect(page.locator(".panel.real")).to_have_count(0)
        click(page, "Reveal")
        expect(page.locator(".panel.real .panel-tally")).to_have_text(str(detections))
        look(page)
        with page.expect_download() as download:
            click(page, "Download answers (CSV)", "link")
        rows = list(csv.DictReader(Path(download.value.path()).read_text("utf-8-sig").splitlines()))
        assert sorted(row["picks"] == row["true_panel"] for row in rows) == [False] + [True] * detections


def number_in(text):
    plain = text.translate(str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹−", "-0123456789-"))
    return float(re.sub(r"\s*×\s*10", "e", plain))


def steepest_panel(page):
    """A simulated eye: the tile on screen whose ink lies closest to a rising line."""
    return page.evaluate("""async () => {
        const image = document.querySelector(".panel img");
        await image.decode();
        const columns = Number(image.closest("lineup-grid").getAttribute("columns")), rows = 20 / columns;
        const side = 60, context = new OffscreenCanvas(columns * side, rows * side).getContext("2d");
        context.drawImage(image, 0, 0, columns * side, rows * side);
        const misses = Array.from({ length: 20 }, (_, tile) => {
            const [left, top] = [(tile % columns) * side, Math.floor(tile / columns) * side];
            const { data } = context.getImageData(left, top, side, side);
            let miss = 0;
            for (let i = 0; i < side * side; i++) {
                miss += (255 - data[4 * i]) * (i % side + Math.floor(i / side) - side) ** 2;
            }
            return miss;
        });
        return misses.indexOf(Math.min(...misses)) + 1;
    }""")


def test_a_study_runs_from_the_first_start_to_a_p_value(browser, tmp_path):
    with Server(tmp_path) as server:
        walk(browser, server, WITNESSES, look=assert_accessible)


def test_a_first_lineup_is_two_clicks_from_the_start_page(pages, researcher):
    page = pages.open("/", researcher=researcher)
    click(page, "Try an example", "link")
    click(page, "Boston housing: residuals", "link")
    expect(page.locator(".panel")).to_have_count(20)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_same_path_runs_when_installed_outside_the_checkout(browser, tmp_path, source):
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("this is not a git checkout")

    def run(*command):
        subprocess.run(command, check=True, cwd=tmp_path, capture_output=True)

    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
        (requirement,) = tmp_path.glob("*.whl")
    # A new environment that borrows only the dependencies: the checkout itself is not on its path.
    environment = tmp_path / "environment"
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": environment}))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    options = ["--no-deps", "--no-build-isolation", "--ignore-installed", "--no-compile"]
    run(environment / "bin" / "python", "-m", "pip", "install", *options, requirement)
    assert (packages / "lineuplab_assets" / "templates" / "base.html").is_file()
    with Server(tmp_path, command=[environment / "bin" / "lineuplab"], cwd=tmp_path) as server:
        walk(browser, server, 2)
        with Pages(browser, server.url) as pages:
            manual = pages.open("/manual/first-lineup")
            expect(manual.locator("article img").first).not_to_have_js_property("naturalWidth", 0)
