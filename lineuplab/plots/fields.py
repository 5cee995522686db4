"""Fields that several plots share. The builder's form is generated from their schemas.

`column` lists the column types that suit a field, `empty` says what leaving it empty means, and
`labels` gives each choice in plain words.
"""

from typing import Annotated, Any, Literal

from pydantic import Field

NUMBER = ["number"]
NUMBER_OR_DATE = ["number", "date"]
GROUPING = ["category", "text", "number"]
RESIDUALS = "The model's residuals"


def column(title: str, description: str, types: list[str], *, empty: str | None = None) -> Any:
    extra: dict[str, Any] = {"column": types} | ({"empty": empty} if empty else {})
    return Field(title=title, description=description, json_schema_extra=extra)


def choice(title: str, description: str, **labels: str) -> Any:
    extra: dict[str, Any] = {"labels": labels}
    return Field(title=title, description=description, json_schema_extra=extra)


def option(title: str, description: str, **limits: Any) -> Any:
    return Field(title=title, description=description, **limits)


NumberOrResiduals = Annotated[
    str | None,
    column(
        "Values",
        "The numbers to show. Leave empty for the model's residuals.",
        NUMBER,
        empty=RESIDUALS,
    ),
]
Colour = Annotated[
    str | None, column("Colour by", "Gives each group its own colour.", GROUPING, empty="One colour")
]
LogX = Annotated[bool, option("Log scale across", "Spreads out small values. Needs values above zero.")]
LogY = Annotated[bool, option("Log scale upward", "Spreads out small values. Needs values above zero.")]
Standardised = Annotated[
    bool, option("Standardise the residuals", "Divides each residual by its standard error.")
]
Smoothness = Annotated[
    float, option("Smoothness", "Multiplies the bandwidth: 2 is smoother, 0.5 shows more.", ge=0.1, le=10)
]
Trend = Annotated[
    Literal["none", "line", "smooth"],
    choice(
        "Trend",
        "A line through the points, fitted afresh in each panel.",
        none="None",
        line="Straight line",
        smooth="Smooth curve",
    ),
]
Marks = Annotated[
    Literal["auto", "points", "bins"],
    choice(
        "Marks",
        "Shaded cells show where the points are dense when there are too many to tell apart.",
        auto="Points, or cells for many rows",
        points="Points",
        bins="Shaded cells",
    ),
]
