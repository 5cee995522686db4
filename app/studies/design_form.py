"""Turns the design page's flat fields, such as `questions.0.label`, into a design."""

from collections.abc import Iterable
from typing import Any

from app.studies.design import Design
from lineuplab.errors import InputError

_ONE_PER_LINE = {"reasons", "confidence", "options", "screen_out"}
# For this one, empty means "off" rather than the default.
_OFF_WHEN_EMPTY = {"failed_checks"}


def design_from_form(fields: Iterable[tuple[str, object]]) -> Design:
    tree: dict[str, Any] = {}
    for name, typed in fields:
        if name in ("csrf", "title") or not isinstance(typed, str):
            continue
        *parents, leaf = name.split(".")
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
            if not isinstance(branch, dict):
                raise InputError(f"The form has no field {name}.")
        typed = typed.replace("\r\n", "\n").strip()
        if leaf in _ONE_PER_LINE and parents != ["texts"]:
            branch[leaf] = [line.strip() for line in typed.split("\n") if line.strip()]
        elif typed or leaf in _OFF_WHEN_EMPTY:
            branch[leaf] = typed or None
    questions = tree.get("questions")
    if isinstance(questions, dict):
        tree["questions"] = [
            question
            for question in questions.values()
            if isinstance(question, dict) and (question.get("label") or question.get("options"))
        ]
    return Design.model_validate(tree)
