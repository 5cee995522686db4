"""Forms that two people may have open at once.

Such a form holds `ui.seen(values)`: a mark of each value as it was loaded. Saving then applies only what this
person changed, and is refused where someone else has changed the same field in another way.
"""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Form
from pydantic import TypeAdapter

from app.errors import Conflict
from app.orm import digest
from app.web.differences import excerpt
from lineuplab.errors import InputError

FIELD = "seen"
_MARKS = TypeAdapter(dict[str, str])
_MAX_QUOTED = 1000

Seen = Annotated[str, Form(alias=FIELD)]
Values = Mapping[str, Any]
"""By the name of their field. One that is absent is the same as None."""


@dataclass(frozen=True)
class Merged:
    values: dict[str, Any]
    # The fields in which someone else's change was kept.
    theirs: list[str]


def _mark(value: object) -> str:
    return digest(json.dumps(value, sort_keys=True))[:12]


def marks(values: Values) -> str:
    return json.dumps({name: _mark(value) for name, value in values.items()})


def as_text(value: object) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case list():
            return "; ".join(map(as_text, value))
        case dict():
            return ", ".join(f"{name} = {as_text(each)}" for name, each in value.items() if each)
    return "" if value is None else str(value)


def merge(
    seen: str,
    stored: Values,
    typed: Values,
    label: Callable[[str], str] = str.capitalize,
    withheld: Collection[str] = (),
) -> Merged:
    """The caller holds a lock on what is stored. Without `seen`, as from a script, what was typed stands."""
    if not seen:
        return Merged(dict(typed), [])
    try:
        loaded = _MARKS.validate_json(seen)
    except ValueError:
        raise InputError("This form is incomplete. Load the page again.") from None

    def has_changed(values: Values, name: str) -> bool:
        return _mark(values.get(name)) != loaded.get(name, _mark(None))

    names = list({**stored, **typed})
    theirs = [name for name in names if has_changed(stored, name) and stored.get(name) != typed.get(name)]
    if clashes := [name for name in theirs if has_changed(typed, name)]:
        said = {name: _quoted(stored.get(name), typed.get(name)) for name in clashes if name not in withheld}
        now = "".join(f"{label(name)}: {said.get(name, 'hidden from you')}\n" for name in clashes)
        raise Conflict(
            f"Nothing was saved, because someone changed this since you opened the page. It is now:\n{now}"
            "What you typed is still here. Save again to put it in place of theirs.",
            field=clashes[0],
            # forms.js writes these into the form, so that the next save is a choice.
            hidden={FIELD: json.dumps(loaded | {name: _mark(stored.get(name)) for name in clashes})},
        )
    chosen = {name: stored if name in theirs else typed for name in names}
    return Merged({name: values[name] for name, values in chosen.items() if name in values}, theirs)


def _quoted(theirs: object, mine: object) -> str:
    text = excerpt(as_text(theirs), as_text(mine))
    return f"“{text[:_MAX_QUOTED]}{'…' * (len(text) > _MAX_QUOTED)}”" if text else "empty"


def kept_note(labels: list[str]) -> str:
    """What to add to the notice that a form was saved."""
    return f" Someone else's changes were kept too: {'; '.join(labels)}." if labels else ""
