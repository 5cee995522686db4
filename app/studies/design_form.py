"""Reads the design page's form, whose fields have names such as `questions.0.label`."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from app.studies.design import Design
from app.studies.endings import ENDING_LABELS, EndingKind
from app.studies.fields import Fields, design_of, fields_of, is_code
from app.web import edits
from lineuplab.errors import InputError

_ONE_PER_LINE = {"reasons", "confidence", "options", "screen_out"}
# For this one, empty means "off" rather than the default.
_OFF_WHEN_EMPTY = {"exclusion.failed_checks"}
_ALL_RECRUITERS = ("none", "prolific", "sona", "other")
_RECRUITERS_WITH_CODES = ("prolific", "other")


def recruiters_showing(design: Design, ending: str) -> tuple[str, ...]:
    """Those for which the page shows this ending's fields. A code that is in force is never hidden."""
    if ending == EndingKind.COMPLETED:
        return _ALL_RECRUITERS
    stored = fields_of("", design)
    in_force = any(f"recruiter.endings.{ending}.{part}" in stored for part in ("code", "url"))
    return _RECRUITERS_WITH_CODES + (design.recruiter.kind,) * in_force


def design_from_form(stored: Design, form: Iterable[tuple[str, object]]) -> Design:
    """What the form does not send, such as a frozen field, stays as it is stored."""
    fields = fields_of("", stored)
    known = {
        *fields,
        *(f"recruiter.endings.{end}.{part}" for end in ENDING_LABELS for part in ("code", "url")),
    }
    questions: dict[str, dict[str, Any]] = defaultdict(dict)
    earlier: list[str] = []
    for name, sent in form:
        if name in ("csrf", "title", edits.FIELD) or not isinstance(sent, str):
            continue
        typed = sent.replace("\r\n", "\n").strip()
        match name.split("."):
            case ["questions"]:
                fields[name] = []
            case ["questions", number, part]:
                questions[number][part] = _read(part, typed)
            case ["earlier_studies"]:
                earlier += [typed] if typed else []
                fields[name] = earlier
            case ["texts", _]:
                fields[name] = typed
            case _ if name not in known:
                raise InputError(f"The form has no field {name[:60]}.")
            case _ if typed or name in _OFF_WHEN_EMPTY:
                fields[name] = _read(name, typed) or None
            case _:
                fields.pop(name, None)
    if questions:
        fields["questions"] = [
            each for each in questions.values() if each.get("label") or each.get("options")
        ]
    return design_of(_without_hidden(stored, fields))


def _read(name: str, typed: str) -> str | list[str]:
    return [line.strip() for line in typed.split("\n") if line.strip()] if name in _ONE_PER_LINE else typed


def _without_hidden(stored: Design, fields: Fields) -> Fields:
    """What the page hides for the chosen recruiter must not stay in force."""
    kind = fields.get("recruiter.kind", "none")

    def is_shown(name: str) -> bool:
        if name == "recruiter.id_parameter":
            return kind != "none" or stored.recruiter.kind == "none"
        return not is_code(name) or kind in recruiters_showing(stored, name.split(".")[2])

    return {name: value for name, value in fields.items() if is_shown(name)}
