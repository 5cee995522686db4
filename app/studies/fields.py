"""A design as flat fields, such as `texts.start`: what each is called, and which an open study can amend."""

from collections.abc import Mapping
from typing import Any

from app.studies.design import Design
from app.studies.endings import ENDING_LABELS, EndingKind
from app.studies.models import Study
from app.studies.texts import DEFAULT_TEXTS

Fields = dict[str, Any]

CLOSED = "This study is closed, so its design stays as the record of what witnesses saw."
_AMENDABLE = (
    *("title", "consent", "instructions", "debrief", "texts", "language", "recruiter.endings"),
    *("target_evaluations", "reservation_minutes", "earlier_studies"),
    *("leaderboard", "timer_seconds", "teacher_notes"),
)
_WHY_FROZEN = {
    "Stored answers refer to these very words.": ("questions", "reasons", "confidence"),
    "Answers given before and after would not be the same task.": (
        *("max_picks", "allow_cannot_tell", "ask_comment", "feedback"),
        *("lineups_per_witness", "shuffle_panels", "allow_repeats"),
    ),
    "Witnesses have been admitted on these terms.": ("min_width", "min_height", "names"),
    "Who counts must be settled before any answer is seen.": (
        *("exclusion", "practice_pass_mark", "practice_tries", "attention_checks", "minutes"),
    ),
    "The link that is out, and the stored ids, belong to this recruiter.": ("recruiter",),
}
_LABELS = {
    "consent": "Consent form",
    "target_evaluations": "Evaluations of each lineup",
    "lineups_per_witness": "Lineups for each witness",
    "reservation_minutes": "Minutes of silence before a witness's lineups go to others",
    "earlier_studies": "Earlier studies whose witnesses are turned away",
    "timer_seconds": "Seconds to vote",
    "teacher_notes": "Notes for the teacher",
    "max_picks": "Most panels that a witness may pick",
    "min_width": "Least window width",
    "min_height": "Least window height",
    "questions": "Background questions",
    "recruiter.kind": "Recruiter",
}


def flat(tree: Mapping[str, Any]) -> Fields:
    """A list is one field."""
    fields: Fields = {}
    for name, value in tree.items():
        if isinstance(value, dict):
            fields |= {f"{name}.{inner}": each for inner, each in flat(value).items()}
        else:
            fields[name] = value
    return fields


def fields_of(title: str, design: Design) -> Fields:
    fields = flat({"title": title, **design.model_dump(mode="json")})
    return {name: value for name, value in fields.items() if value or not is_code(name)}


def design_of(fields: Fields) -> Design:
    tree: dict[str, Any] = {}
    for name, value in fields.items():
        *parents, leaf = name.split(".")
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[leaf] = value
    tree.pop("title", None)
    return Design.model_validate(tree)


def is_under(name: str, *parts: str) -> bool:
    return any(name == part or name.startswith(f"{part}.") for part in parts)


def is_code(name: str) -> bool:
    """An ending's code or address."""
    return is_under(name, "recruiter.endings")


def label(name: str) -> str:
    match name.split("."):
        case ["texts", text]:
            return f"The text “{DEFAULT_TEXTS[text]}”"
        case ["recruiter", "endings", ending, part]:
            return f"{ENDING_LABELS[EndingKind(ending)]}: {'code' if part == 'code' else 'address'}"
    return _LABELS.get(name) or name.replace(".", ": ").replace("_", " ").capitalize()


def why_frozen(study: Study, name: str) -> str | None:
    if study.is_closed:
        return CLOSED
    if study.is_draft or is_under(name, *_AMENDABLE):
        return None
    reasons = (reason for reason, parts in _WHY_FROZEN.items() if is_under(name, *parts))
    return next(reasons, "It would change what the stored answers mean.")
