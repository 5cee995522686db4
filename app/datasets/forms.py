"""The forms of a data set's page, turned into options."""

from collections.abc import Mapping
from typing import Any

from app.datasets.models import Dataset
from app.errors import Conflict
from lineuplab.errors import InputError
from lineuplab.tables import ReadOptions
from lineuplab.tables.encodings import OF_FILES, OF_ZIP_NAMES, UNICODE

# After a change to one of these, the columns may have other names.
RESHAPING = ("sheet", "encoding", "separator", "header_row")
SEPARATORS = {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar", " ": "Space"}
CHOICES: dict[str, Any] = {
    "encodings": UNICODE | OF_FILES.names,
    "name_encodings": OF_ZIP_NAMES.names,
    "separators": SEPARATORS,
}


def revision_of(dataset: Dataset) -> str:
    return dataset.revised_at.isoformat() if dataset.revised_at else ""


def current_options(dataset: Dataset, form: Mapping[str, str]) -> ReadOptions:
    """Fields name columns by their place, so a form from before another change must not be applied."""
    if form.get("revision", "") != revision_of(dataset):
        raise Conflict("The data set has changed since this page was loaded. Reload the page.")
    return ReadOptions.model_validate(dataset.options)


def with_reading(options: ReadOptions, form: Mapping[str, str]) -> ReadOptions:
    fields = (*RESHAPING, "first_row", "last_row", "decimal", "date_order")
    changed = options.updated({name: form[name] or None for name in fields if name in form})
    if any(getattr(changed, name) != getattr(options, name) for name in RESHAPING):
        return changed.model_copy(update={"types": {}, "missing_in": {}, "spellings_in": {}, "filters": []})
    return changed


def with_columns(options: ReadOptions, dataset: Dataset, form: Mapping[str, str]) -> ReadOptions:
    changes: dict[str, Any] = {"types": {}, "missing_in": {}}
    if "missing" in form:
        changes["missing"] = _codes(form["missing"])
    for index, column in enumerate(dataset.columns):
        if form.get(f"type.{index}", column["type"]) != column["type"]:
            changes["types"][column["name"]] = form[f"type.{index}"]
        codes = _codes(form.get(f"codes.{index}", ""))
        if f"codes.{index}" in form and (codes or column["name"] in options.missing_in):
            changes["missing_in"][column["name"]] = codes
    return options.updated(changes)


def with_filters(options: ReadOptions, form: Mapping[str, str]) -> ReadOptions:
    """A filter that has a value is added whichever button was pressed."""
    filters = [test for index, test in enumerate(options.filters) if str(index) != form.get("remove")]
    new = {name: form.get(name, "").strip() for name in ("column", "op", "value")}
    if new["op"] in ("present", "missing"):
        new["value"] = ""
    elif not new["value"]:
        if "add" in form:
            raise InputError("Give the value to compare with.", field="value")
        return options.updated({"filters": filters})
    return options.updated({"filters": [*filters, new]})


def _codes(text: str) -> list[str]:
    return [code.strip() for code in text.replace(", ", ";").split(";") if code.strip()]
