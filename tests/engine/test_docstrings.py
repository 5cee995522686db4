"""`help()` explains every function that the manual imports, with an example that runs as it stands."""

import doctest
import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

from lineuplab import Lineup, forward, inference, simulate

ROOT = Path(__file__).parents[2]
PAGES = [page for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")] if page.stem != "architecture"]
MANUAL = "".join(page.read_text("utf-8") for page in PAGES)
IMPORTED = {
    getattr(import_module(module), name)
    for module, names in re.findall(r"^from (lineuplab\S*) import ([\w, ]+)$", MANUAL, re.MULTILINE)
    for name in names.split(", ")
    if name.islower()
}
MENTIONED = {
    *(forward.box_cox_test, forward.fan, simulate.conventional_power),
    *(inference.compare, inference.distances, inference.p_binomial, inference.p_rank, inference.plan),
}
FUNCTIONS = sorted(IMPORTED | MENTIONED, key=lambda function: function.__name__)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_every_parameter_and_the_result_are_explained(function):
    parameters = re.search(r"Parameters\n-+\n(.*?)\n\nReturns\n", inspect.getdoc(function), re.DOTALL)[1]
    named = {name for line in parameters.splitlines() if line[0] != " " for name in line.split(", ")}
    assert named == set(inspect.signature(function).parameters)


@pytest.mark.parametrize("public", [*FUNCTIONS, Lineup])
def test_the_example_gives_what_it_shows(public):
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(public), {}, public.__name__, None, None)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed
