import doctest
import re
from pathlib import Path

from lineuplab.nulls import NULLS
from lineuplab.nulls.families import FAMILIES
from lineuplab.nulls.formula.expressions import FUNCTIONS

DOCS = Path(__file__).parents[2] / "docs"


def test_the_notebook_page_runs():
    names = {}
    for block in re.findall(r"```python\n(.*?)```", (DOCS / "notebook.md").read_text("utf-8"), re.DOTALL):
        exec(block, names)
    assert 1 <= names["result"].reveal() <= 20 and 0 < names["simulation"].power < 1


def test_every_null_field_family_and_function_is_documented():
    kinds = NULLS.values()
    names = {name for kind in kinds for name in (*kind.model_fields, kind.model_fields["kind"].default)}
    page = (DOCS / "nulls.md").read_text("utf-8")
    assert [name for name in {*names, *FAMILIES, *FUNCTIONS} if not re.search(f'`"?{name}[`"( ]', page)] == []


def test_the_recipe_for_a_null_makes_one():
    [module] = re.findall(r"```python\n(.*?)```", (DOCS / "architecture.md").read_text("utf-8"), re.DOTALL)
    names = {"__name__": __name__}
    exec(module, names)
    for step in doctest.DocTestParser().get_examples(names["Signs"].__doc__):
        exec(step.source, names)
    assert len({tuple(table["normal"].abs()) for table in names["result"].tables}) == 1
    assert names["Signs"].title() == "Random signs"
