"""Lint refuses what the oldest supported browsers lack, and knows which files witnesses load."""

import json
import re
import shutil
import subprocess
from fnmatch import fnmatch

import pytest

from tests.support.classes import Teacher
from tests.support.installation import ROOT

PROJECT = json.loads((ROOT / "package.json").read_text("utf-8"))

# Each line, and whether researchers' browsers have it. Witnesses' have none.
SCRIPTS = {
    "rows.toSorted();": True,
    "rows.at(-1);": True,
    "event.submitter;": True,
    "box.showModal();": True,
    "structuredClone(rows);": True,
    "new FormData(form, button);": False,
    "Object.groupBy(rows, String);": False,
    "/(?<=a)b/.test(text);": False,
    "class Early { static {} }": False,
}
STYLES = {
    "a:has(b) { top: 0; }": True,
    "@container (max-width: 9rem) { a { top: 0; } }": True,
    "a { container-type: size; }": True,
    "a { width: 9cqw; }": True,
    "a { height: 9dvh; }": True,
    "a { & b { top: 0; } }": False,
    "a { color: color-mix(in srgb, red, blue); }": False,
}


def refused(name, lines):
    """Those of these lines that lint would refuse in a file of this name."""
    tool = "eslint" if name.endswith(".js") else "stylelint"
    program = shutil.which(tool, path=ROOT / "node_modules" / ".bin")
    if not (program and shutil.which("node")):
        pytest.skip(f"{tool} is not installed; make lint installs it, given Node.js")
    arguments = [program, "--stdin", "--stdin-filename", name, "-f", "json"]
    done = subprocess.run(arguments, input="\n".join(lines), cwd=ROOT, capture_output=True, text=True)
    assert done.returncode, "lint passed"
    [report] = json.loads(re.search(r"^\[.*", done.stdout + done.stderr, re.MULTILINE)[0])
    return {lines[finding["line"] - 1] for finding in report.get("messages") or report["warnings"]}


@pytest.mark.parametrize(
    ("witnesses", "researchers", "cases", "old"),
    [
        ("static/js/witness/trial.js", "static/js/builder.js", SCRIPTS, "rows?.flat();"),
        ("static/css/witness.css", "static/css/builder.css", STYLES, "a { aspect-ratio: 1; }"),
    ],
    ids=["scripts", "styles"],
)
def test_lint_refuses_what_each_audience_lacks(witnesses, researchers, cases, old):
    assert refused(witnesses, [old, *cases]) == set(cases)
    assert refused(researchers, [old, *cases]) == {line for line, works in cases.items() if not works}


def test_all_that_a_student_loads_is_checked_for_witnesses(pages, researcher):
    page = pages.open(f"/join/{Teacher(researcher).study['code']}")
    page.get_by_role("button", name="Start").click()
    page.get_by_text("You are in").wait_for()
    loaded = page.evaluate("performance.getEntriesByType('resource').map((entry) => entry.name)")
    names = {address[address.index("static/") :] for address in loaded if address.endswith((".js", ".css"))}
    assert "static/js/classroom/student.js" in names
    assert {name for name in names if any(fnmatch(name, one) for one in PROJECT["witnessesLoad"])} == names


def test_the_manual_states_the_versions_that_are_checked():
    section = (ROOT / "docs" / "settings.md").read_text("utf-8").partition("## Browsers")[2]
    stated = [
        [f"safari {safari}", f"ios_saf {safari}", f"chrome {chrome}", f"firefox {firefox}"]
        for safari, chrome, firefox in re.findall(r"\| (\d+)\.0 \| (\d+) \| (\d+) \|", section)
    ]
    assert stated == list(PROJECT["browserslist"].values())
