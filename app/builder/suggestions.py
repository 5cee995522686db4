"""The researcher's questions, the nulls and plots that suit each, and a first guess at their columns."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from app.builder.forms import MAX_GROUPS, NULLS, PLOTS, RESIDUALS, Column, Part, Values, fields_of, part_form
from lineuplab.nulls.formula.syntax import quote
from lineuplab.plots.colours import GROUPS


@dataclass(frozen=True)
class Question:
    text: str
    nulls: Sequence[str]
    plots: Sequence[str]


def _question(text: str, nulls: str, plots: str) -> Question:
    return Question(text, nulls.split(), plots.split())


# A null belongs under a question only if its decoys lack what is asked about. A mixture's copy the data's
# outliers and clusters, and an ARIMA model's copy its pattern over time.
QUESTIONS = {
    "related": _question("Are these two related?", "permute", "scatter box violin jitter mosaic bars"),
    "model": _question(
        "Does my model fit?",
        "rotate bootstrap posterior random_intercept",
        "residuals binned_residuals qq scale_location leverage histogram density ecdf box violin jitter "
        "series autocorrelation spatial scatter bars rootogram",
    ),
    "distribution": _question(
        "Does this follow a distribution?", "distribution mixture", "histogram qq density ecdf rootogram"
    ),
    "groups": _question(
        "Do the groups differ?",
        "permute",
        "box violin jitter density ecdf histogram scatter series lda pca bars mosaic",
    ),
    "pattern": _question(
        "Is there a pattern over time or space?", "permute", "series autocorrelation spatial"
    ),
    "series": _question("Does a time-series model fit?", "arima", "series autocorrelation"),
    "outliers": _question(
        "Are there clusters or outliers?",
        "multivariate_normal",
        "pca scatter forward_dmin forward_distances",
    ),
    "other": Question("Something else: any decoys, any plot", list(NULLS), list(PLOTS)),
}
MODELS = ("rotate", "bootstrap", "posterior", "random_intercept", "arima")
OWN_DECOYS = ("samples", "replicates")
_NEED_A_MODEL = ("residuals", "binned_residuals", "scale_location", "leverage")
_VALUES_ACROSS = ("qq", "histogram", "density", "ecdf", "rootogram")
_FEW_VALUES = 10
RATING_POINTS = 11

_LABEL = re.compile(r"(.*[_. ])?(id|index|row|no|sample)|column \d+|y_rep.*|\.replicate.*|", re.IGNORECASE)
_TIME = re.compile(r"(.*[_. ])?(time|date|year|month|week|day|hour|t)s?", re.IGNORECASE)
SUBJECT = re.compile(
    r"(.*[_. ])?(p?id|subj(ect)?|participant|patient|person|respondent|student|child|user|animal|mouse|rat)"
    r"([_. ]?(id|no|number|code))?",
    re.IGNORECASE,
)
_ACROSS = re.compile(r"x|lon|long|longitude|east|easting", re.IGNORECASE)
_UPWARD = re.compile(r"y|lat|latitude|north|northing", re.IGNORECASE)


def _drawbacks(column: Column) -> tuple[bool, bool]:
    """Why a column of numbers may be no measurement: its name, or its few values."""
    named = any(pattern.fullmatch(column.name) for pattern in (_LABEL, _TIME, SUBJECT))
    return named, 0 < (column.distinct or 0) <= _FEW_VALUES


class Cast:
    """Columns for each role, the likeliest first. Those `in_use` lead, the response first of all."""

    def __init__(
        self, columns: Sequence[Column], in_use: Sequence[str] = (), subject: str | None = None
    ) -> None:
        """`subject` is the column, if any, that says whose repeated measurements the rows are."""
        self.columns, self.subject = columns, subject
        place = {name: index for index, name in enumerate(dict.fromkeys(in_use))}

        def names(found: Iterable[Column]) -> list[str]:
            return sorted((column.name for column in found), key=lambda name: place.get(name, len(place)))

        self.distinct = {column.name: column.distinct or 0 for column in columns}
        varying = [
            column
            for column in columns
            if (column.distinct is None or column.distinct > 1) and column.name != subject
        ]
        numbers = sorted((column for column in varying if column.type == "number"), key=_drawbacks)
        best = _drawbacks(numbers[0]) if numbers else None
        good = [column for column in numbers if _drawbacks(column) == best]
        # A table's response tends to be its last measurement.
        self.numbers = names(good[-1:] + good[:-1] + numbers[len(good) :])
        chosen = [name for name in self.numbers if name in place]
        self.measurements = chosen if chosen[2:] else names(good)[:8] if good[1:] else self.numbers[:8]
        grouping = [
            column
            for column in varying
            if (column.type == "category" and (column.distinct or 0) <= MAX_GROUPS)
            or (column.type == "number" and 0 < (column.distinct or 0) <= _FEW_VALUES)
        ]
        self.groups = names(
            sorted(grouping, key=lambda column: (column.type == "number", _drawbacks(column)[0]))
        )
        self.colours = [name for name in self.groups if self.distinct[name] <= len(GROUPS)]
        self.categories = names(column for column in varying if column.type == "category")
        self.dates = names(column for column in varying if column.type == "date")
        self.times = self.dates + [name for name in self.numbers[1:] if _TIME.fullmatch(name)]

    @property
    def is_a_map(self) -> bool:
        return bool(self.named(_ACROSS) and self.named(_UPWARD) and not self.times)

    def column(self, name: str) -> Column:
        return next(column for column in self.columns if column.name == name)

    def named(self, pattern: re.Pattern[str]) -> list[str]:
        return [name for name in self.numbers if pattern.fullmatch(name)]


def value_field(kind: str) -> str:
    """The field of a plot that holds what is being explained."""
    return "x" if kind in _VALUES_ACROSS else "value" if kind == "spatial" else "y"


def columns_in(values: Values) -> list[str]:
    """The columns that a null's or a plot's fields name, the response first."""
    kind = values["kind"]
    fields = fields_of({**NULLS, **PLOTS}[kind])
    named: list[str] = []
    for key in sorted(fields, key=lambda key: key != value_field(kind)):
        if "column" in fields[key] and key != "blocks" and (value := values.get(key)):
            named += [value] if isinstance(value, str) else value
    return named


def suggest_plot(kind: str, cast: Cast, *, question: str = "other", has_model: bool = False) -> Values | None:
    """None if the columns do not suit this kind of plot."""
    if kind in _NEED_A_MODEL:
        return {"kind": kind} if has_model and len(cast.columns) > 1 else None
    fields = fields_of(PLOTS[kind])
    values: Values = {"kind": kind}
    taken: set[str] = set()
    wanted = {key for key, described in fields.items() if "column" in described and described["required"]}
    wanted |= {
        key for key, described in fields.items() if described.get("empty") == RESIDUALS and not has_model
    }
    if (question == "groups" and not {"x", "group"} & _grouping(fields)) or (
        kind == "bars" and not has_model
    ):
        wanted.add("colour")
    is_series, has_values = "subject" in fields, kind not in ("bars", "mosaic")
    # The roles with the fewest candidates choose first.
    order = ["colour", "group", *([] if kind == "spatial" else [value_field(kind)]), *fields]
    for key in dict.fromkeys(key for key in order if key in fields):
        if key not in wanted and not (is_series and key == "x" and cast.times):
            continue
        if fields[key]["type"] == "array":
            many = set(cast.measurements) - taken
            values[key] = [column.name for column in cast.columns if column.name in many]
            if len(values[key]) < 2:
                return None
            continue
        if key in _grouping(fields):
            candidates = cast.groups if key == "x" else cast.colours
            # The response keeps its role, unless no other column can make the groups.
            candidates = sorted(candidates, key=lambda name: has_values and name in cast.numbers[:1])
        elif is_series and key == "x":
            candidates = cast.times
        elif kind == "spatial" and key != "value":
            candidates = cast.named(_ACROSS if key == "x" else _UPWARD) + cast.numbers[1:]
        elif kind == "rootogram":
            candidates = [name for name in cast.numbers if cast.column(name).looks_whole]
            candidates += cast.numbers * (question == "other")
        else:
            candidates = cast.numbers + (cast.dates if "date" in fields[key]["column"] else [])
        if (name := next((name for name in candidates if name not in taken), None)) is not None:
            values[key] = name
            taken.add(name)
        elif key in wanted:
            return None
    if is_series and cast.subject:
        values["subject"] = cast.subject
    elif (
        is_series
        and question == "groups"
        and cast.distinct.get(values.get("x", "")) in (None, max(cast.distinct.values()))
    ):
        # Unless the groups share their times, a trend would pass for a difference between them.
        return None
    if kind == "scatter" and any(0 < cast.distinct[values[key]] <= _FEW_VALUES for key in "xy"):
        values["jitter"] = True
    return values


def _grouping(fields: dict[str, Values]) -> set[str]:
    return {key for key, described in fields.items() if described.get("column", [""])[0] == "category"}


def suggest_null(
    kind: str, cast: Cast, plot: Values | None = None, *, question: str = "other"
) -> Values | None:
    """A null that changes what `plot` shows. None if the columns do not suit this kind."""
    names = [column.name for column in cast.columns]
    shown = columns_in(plot) if plot else []
    numeric = set(cast.numbers) - {(plot or {}).get(key) for key in ("colour", "group", "subject")}
    if plot and "subject" in fields_of(PLOTS[plot["kind"]]):
        numeric.discard(plot.get("x"))
    numbers = [name for name in shown if name in numeric] or cast.numbers
    found: Values
    if kind == "permute":
        group = next((plot[key] for key in ("group", "colour", "x") if plot and key in plot), None)
        found = {"columns": [group] if group and question == "groups" else (shown or names)[:1]}
    elif kind == "samples":
        sample = next((name for name in names if name.lstrip(".").lower() == "sample"), None)
        return {"kind": kind, "sample": sample or names[0]}
    elif not numbers and not (kind in ("bootstrap", "posterior") and _binary(cast)):
        return None
    elif kind == "replicates":
        found = {"response": numbers[0]}
    elif kind == "distribution":
        found = {"column": numbers[0]}
    elif kind == "arima":
        if cast.subject:
            return None
        found = {
            "column": numbers[0],
            "time": next((name for name in [*shown, *cast.times] if name in cast.times), None),
        }
    elif kind in ("multivariate_normal", "mixture"):
        found = {"columns": numbers if shown else numbers[:1]}
    elif "formula" in fields_of(NULLS[kind]):
        response = (cast.numbers or _binary(cast))[0]
        predictors = [name for name in [*cast.numbers, *cast.groups] if name != response]
        found = {"formula": f"{quote(response)} ~ {quote(predictors[0]) if predictors else 1}"}
        if "family" in fields_of(NULLS[kind]) and (family := family_for(cast.column(response))) != "normal":
            found["family"] = family
        if kind == "random_intercept" and cast.subject:
            found["group"] = cast.subject
        elif kind == "random_intercept":
            groups = [
                name for name in cast.categories or cast.groups if name not in (response, *predictors[:1])
            ]
            if not groups:
                return None
            found["group"] = max(groups, key=cast.distinct.__getitem__)
    else:
        found = {}
    return {"kind": kind} | {key: value for key, value in found.items() if value is not None}


def family_for(response: Column) -> str:
    """The regression whose decoys take only values that this response can have."""
    if response.distinct == 2 and (
        response.type != "number" or (response.minimum, response.maximum) == (0, 1)
    ):
        return "binomial"
    is_rating = response.type == "category" or (
        response.looks_whole and -RATING_POINTS < response.minimum < response.maximum < RATING_POINTS
    )
    return "ordinal" if is_rating and (response.distinct or 0) <= RATING_POINTS else "normal"


def _binary(cast: Cast) -> list[str]:
    return [column.name for column in cast.columns if column.distinct == 2]


def plot_form(
    columns: Sequence[Column], values: Values | None = None, *, prefix: str = "plot", has_model: bool = False
) -> Part:
    """Any plot that suits the columns. `has_model` says that there are `.fitted` and `.resid` to draw."""
    cast = Cast(columns)
    suggested = {kind: plot for kind in PLOTS if (plot := suggest_plot(kind, cast, has_model=has_model))}
    first = suggested.get("residuals") or next(iter(suggested.values()), {"kind": "histogram"})
    return part_form(prefix, PLOTS, values or first, columns, offered=suggested, has_model=has_model)
