"""The named factors that a lineup carries into the analysis."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from app.web.text import Storable, text_up_to
from lineuplab.errors import InputError

MAX_FACTORS = 20


def _as_text(level: object) -> object:
    return str(level) if isinstance(level, int | float) else level


Name = Annotated[str, text_up_to(60, required=True), Storable]
Level = Annotated[str, text_up_to(200, required=True), Storable, BeforeValidator(_as_text)]
Factors = Annotated[dict[Name, Level], Field(max_length=MAX_FACTORS)]


def read_factors(text: str) -> dict[str, str]:
    """From lines such as `design = box plot`."""
    factors: dict[str, str] = {}
    for line in filter(str.strip, text.splitlines()):
        name, _, level = map(str.strip, line.partition("=" if "=" in line else ":"))
        if not name or not level:
            raise InputError(f"Write “{line.strip()[:60]}” as name = level.", field="factors")
        if name in factors:
            raise InputError(f"The factor “{name[:60]}” is named twice.", field="factors")
        factors[name] = level
    return factors
