"""Forms for nulls and plots, generated from their models, and the way back from a form to a spec."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any, get_args

from pydantic import AfterValidator, BaseModel, TypeAdapter, ValidationError
from starlette.datastructures import FormData

from app.web.forms import text_in, texts_in
from lineuplab.errors import InputError
from lineuplab.nulls import AnyNull
from lineuplab.nulls.families import FAMILIES
from lineuplab.nulls.formula.syntax import quote
from lineuplab.plots import AnyPlot

Values = dict[str, Any]
Kinds = Mapping[str, type[BaseModel]]


def _kinds(union: Any) -> Kinds:
    return {model.model_fields["kind"].default: model for model in get_args(get_args(union)[0])}


NULLS, PLOTS = _kinds(AnyNull), _kinds(AnyPlot)


def _shaped_as(kinds: Kinds) -> AfterValidator:
    """For values that come back from a page: a known kind, and text wherever a column is named."""

    def check(values: Values) -> Values:
        if not isinstance(values.get("kind"), str) or values["kind"] not in kinds:
            raise ValueError("unknown kind")
        fields = fields_of(kinds[values["kind"]])
        for key, value in values.items():
            if "column" in fields.get(key, {}):
                many = list[list[str]] if key == "blocks" else list[str]
                _adapter(many if fields[key]["type"] == "array" else str).validate_python(value)
            elif key != "kind" and key not in fields:
                raise ValueError("unknown field")
        return values

    return AfterValidator(check)


_adapter = cache(TypeAdapter)
NullValues = Annotated[Values, _shaped_as(NULLS)]
PlotValues = Annotated[Values, _shaped_as(PLOTS)]
ANY_TYPE = ["number", "date", "category", "text"]
MAX_GROUPS = 30
MAX_NAMED = 20
RESIDUALS = "The model's residuals"

# What the plots say of their own fields, said here for the nulls: by field, or by kind and field.
_NULL_FIELDS: dict[str, Values] = {
    "permute.columns": {"column": ANY_TYPE},
    "blocks": {"column": ANY_TYPE},
    "within": {"column": ANY_TYPE},
    "subject": {"column": ANY_TYPE, "empty": "No, between rows"},
    "group": {"column": ANY_TYPE, "empty": "As in the formula"},
    "time": {"column": ["number", "date"], "empty": "The order of the rows"},
    "sample": {"column": ["number", "category", "text"]},
    **{name: {"column": ["number"]} for name in ("column", "columns", "response")},
    "distribution.family": {
        "labels": {name: each.title[0].upper() + each.title[1:] for name, each in FAMILIES.items()}
        | {"t": "t"}
    },
    "family": {
        "labels": {
            "normal": "Measurements (linear model)",
            "binomial": "Yes or no (logistic)",
            "poisson": "Counts (Poisson)",
            "negative_binomial": "Widely spread counts (negative binomial)",
            "gamma": "Positive amounts (gamma)",
            "ordinal": "Ratings (ordinal)",
        }
    },
    "link": {"empty": "The usual one", "labels": {"cloglog": "Complementary log-log"}},
    "residuals": {"empty": "The usual kind"},
    "missing": {"labels": {"stay": "Stay where they are", "move": "Move with the shuffle"}},
    "errors": {
        "labels": {
            "normal": "Draw normal errors",
            "permute": "Shuffle the residuals",
            "resample": "Resample the residuals",
        }
    },
}
# Shown at once, like the required fields. The rest are folded away.
_USUAL = {"x", "y", "value", "colour", "columns", "family", "group", "time", "p", "d", "q", "components"}
_USUAL |= {"trend", "sample", "prefix"}


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    distinct: int | None = None
    minimum: Any = None
    maximum: Any = None

    @property
    def looks_whole(self) -> bool:
        if not isinstance(self.minimum, int | float) or self.type != "number":
            return False
        is_sparse = (self.distinct or 0) <= self.maximum - self.minimum + 1
        return bool(self.minimum % 1 == self.maximum % 1 == 0 and is_sparse)

    def suits(self, types: Sequence[str]) -> bool:
        """Where categories come first, the field makes a group of each value."""
        if types[0] == "category" and self.type == "number" and (self.distinct or 0) > MAX_GROUPS:
            return False
        return self.type in types


def columns_of(described: Iterable[Mapping[str, Any]]) -> list[Column]:
    """From a data set's `columns`."""
    return [Column(**{key: column.get(key) for key in Column.__annotations__}) for column in described]  # type: ignore[arg-type]


@dataclass(frozen=True)
class Control:
    name: str
    label: str
    hint: str
    widget: str
    value: Any
    usual: bool
    options: dict[str, str] = field(default_factory=dict)
    attributes: Values = field(default_factory=dict)


@dataclass(frozen=True)
class Part:
    """A null or a plot as a form: a choice of kind, and that kind's fields."""

    prefix: str
    kind: str
    kinds: dict[str, str]
    description: str
    controls: list[Control]


@cache
def fields_of(model: type[BaseModel]) -> dict[str, Values]:
    """Each field's JSON schema, flattened, with `required` and `optional` added."""
    schema = model.model_json_schema()
    kind = model.model_fields["kind"].default
    found = {}
    for name, described in schema["properties"].items():
        if name == "kind":
            continue
        more = _NULL_FIELDS.get(f"{kind}.{name}", _NULL_FIELDS.get(name, {})) if kind in NULLS else {}
        found[name] = {
            **more,
            **described.get("anyOf", [{}])[0],
            **described,
            "required": name in schema.get("required", ()),
            "optional": "anyOf" in described,
        }
        if name == "subject":
            found[name]["column"] = ANY_TYPE
    return found


def part_form(
    prefix: str,
    kinds: Kinds,
    values: Values,
    columns: Sequence[Column],
    *,
    offered: Iterable[str],
    has_model: bool = False,
) -> Part:
    model = kinds[values["kind"]]
    return Part(
        prefix,
        values["kind"],
        {kind: kinds[kind].model_config.get("title") or kind for kind in [*offered, values["kind"]]},
        " ".join((model.__doc__ or "").split("\n\n")[0].split()),
        [
            _control(f"{prefix}.{name}", described, values, columns, has_model)
            for name, described in fields_of(model).items()
        ],
    )


def _control(name: str, described: Values, values: Values, columns: Sequence[Column], model: bool) -> Control:
    key = name.rpartition(".")[2]
    value = values.get(key, described.get("default"))
    options: dict[str, str] = {}
    attributes: Values = {}
    if described["optional"] and (model or described.get("empty") != RESIDUALS):
        options[""] = described.get("empty", "None")
    hint = described.get("description", "")
    if "column" in described:
        widget = "blocks" if key == "blocks" else "ticks" if described["type"] == "array" else "select"
        options |= {column.name: column.name for column in columns if column.suits(described["column"])}
        if widget == "select" and value and value not in options:
            options[value] = value
        if not model:
            hint = hint.replace(" Leave empty for the model's residuals.", "")
    elif "enum" in described:
        widget, labels = "select", described.get("labels", {})
        options |= {each: labels.get(each, each.capitalize()) for each in described["enum"]}
    elif described["type"] == "object":
        family = FAMILIES.get(values.get("family", "normal"))
        widget, options = "numbers", {each: each for each in (family.parameters if family else ())}
    elif described["type"] in ("integer", "number"):
        widget = "number"
        attributes = {"min": described.get("minimum"), "max": described.get("maximum")}
        attributes["step"] = 1 if described["type"] == "integer" else "any"
    else:
        widget = "checkbox" if described["type"] == "boolean" else "text"
    if key == "formula":
        more = ", …" if len(columns) > MAX_NAMED else "."
        hint += f" The columns are {', '.join(quote(column.name) for column in columns[:MAX_NAMED])}{more}"
    usual = described["required"] or key in _USUAL
    return Control(name, described["title"], hint, widget, value, usual, options, attributes)


def read_part(form: FormData, prefix: str, kinds: Kinds) -> Values:
    """What was typed, not yet validated. An empty field is left out, and so takes its default."""
    kind = text_in(form, f"{prefix}.kind")
    if kind not in kinds:
        raise InputError(f"There is no kind “{kind[:60]}”.", field=f"{prefix}.kind")
    values: Values = {"kind": kind}
    for key, described in fields_of(kinds[kind]).items():
        name = f"{prefix}.{key}"
        inner = sorted(each for each in form if each.startswith(f"{name}."))
        value: Any
        if key == "blocks":
            value = [block for each in inner if (block := texts_in(form, each))]
        elif described["type"] == "object":
            value = {each.removeprefix(f"{name}."): text for each in inner if (text := text_in(form, each))}
        elif described["type"] == "array":
            value = texts_in(form, name)
        elif described["type"] == "boolean":
            value = text_in(form, name) == "true" if name in form else None
        else:
            value = text_in(form, name)
        if value not in (None, "", [], {}):
            values[key] = value
    return values


def beside_its_field(error: InputError, parts: Mapping[str, Values]) -> InputError:
    """The engine's refusal, with `field` naming a control. `parts` maps each prefix to its values."""
    message, path = str(error), (error.field or "").split(".")
    if message.startswith(f"{error.field}: "):
        message = message.removeprefix(f"{error.field}: ").replace("Field required", "This is required.")
    for prefix, values in sorted(parts.items(), key=lambda part: part[0] == "null"):
        is_null = prefix == "null"
        fields = fields_of((NULLS if is_null else PLOTS)[values["kind"]])
        inside = path[0] == ("null" if is_null else "plot")
        if not inside and path[0] not in fields:
            continue
        fallback = "formula" if "formula" in fields else "kind"
        return InputError(message, field=f"{prefix}.{next((key for key in path if key in fields), fallback)}")
    return InputError(message, field=error.field)


def read_plot(form: FormData, prefix: str = "plot") -> AnyPlot:
    """The plot in a form that `plot_form` made."""
    values = read_part(form, prefix, PLOTS)
    try:
        return TypeAdapter(AnyPlot).validate_python(values)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = InputError(problem["msg"], field=".".join(map(str, ("plot", *problem["loc"]))))
        raise beside_its_field(cause, {prefix: values}) from None
