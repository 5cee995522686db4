"""Short ways to have lineups built, and to fill in the builder as a browser would."""

from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from app import db
from app.datasets.service import dataset_from_frame
from tests.support.lab import ok

# For tests in which the database plays no part.
one_database = pytest.mark.parametrize("installation", ["sqlite"], indirect=True)

SCATTER = {
    "null": {"kind": "permute", "columns": ["y"]},
    "plot": {"kind": "scatter", "x": "x", "y": "y"},
    "panels": 4,
}


def sample_frame(seed=0, rows=48):
    rng = np.random.default_rng(seed)
    x = rng.normal(10, 2, rows)
    return pd.DataFrame(
        {
            "day": np.arange(rows),
            "x": x,
            "depth (m)": rng.gamma(4, size=rows),
            "y": 20 + 3 * x + rng.normal(size=rows),
            "arm": pd.Categorical(np.resize(["a", "b"], rows)),
            "site": pd.Categorical(np.repeat(list("pqrstu"), rows // 6)),
        }
    )


def add_dataset(researcher, frame=None, name="Sample"):
    dataset = dataset_from_frame(researcher.user.id, name, sample_frame() if frame is None else frame)
    with db.write() as session:
        session.add(dataset)
    return dataset.id


def ask_for(researcher, dataset_id, spec=SCATTER, **fields):
    """The state of a new lineup."""
    made = ok(researcher.api("POST", "/lineups", json={"dataset_id": dataset_id, "spec": spec, **fields}))
    return ok(researcher.api("GET", f"/lineups/{made['id']}"))


class FormIn(HTMLParser):
    """`fields` is what a browser would send from the HTML, and `options` what each choice offers."""

    def __init__(self, html):
        super().__init__()
        self.fields, self.options = {}, {}
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "select":
            self._select = given["name"]
        elif tag == "option":
            self.options.setdefault(self._select, []).append(given["value"])
            if "selected" in given or self._select not in self.fields:
                self.fields[self._select] = [given["value"]]
        elif tag == "input" and given.get("name") not in (None, "csrf"):
            is_tick = given["type"] in ("checkbox", "radio")
            if is_tick:
                self.options.setdefault(given["name"], []).append(given["value"])
            if not is_tick or "checked" in given:
                self.fields.setdefault(given["name"], []).append(given.get("value", ""))


class OpenBuilder:
    def __init__(self, researcher, dataset_id, **query):
        self.researcher = researcher
        form = FormIn(ok(researcher.get("/lineups/new", params={"dataset": dataset_id, **query})).text)
        self.fields, self.options = form.fields, form.options

    def change(self, changes=None):
        self.fields |= changes or {}
        answer = ok(self.researcher.submit("/lineups/new/preview", self.fields))
        if "form" in answer:
            form = FormIn(answer["form"])
            outside = {name: value for name, value in self.fields.items() if "." not in name}
            self.fields, self.options = outside | form.fields, form.options
        self.fields |= {"before": answer["before"], "replaces": answer.get("job", "")}
        return answer

    def preview(self, changes=None):
        answer = self.change(changes)
        return (
            ok(self.researcher.submit(f"/lineups/new/preview/{answer['job']}")) if "job" in answer else answer
        )

    def make(self):
        return ok(self.researcher.submit("/lineups/new", self.fields)).headers["location"].rpartition("/")[2]
