"""Users' text, on its way in and out."""

from typing import Annotated, Any

import nh3
from markdown_it import MarkdownIt
from markupsafe import Markup
from pydantic import AfterValidator, StringConstraints

_renderer = MarkdownIt("commonmark", {"html": False}).enable("table")


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("Text cannot hold the NUL character")
    return text


def text_up_to(length: int, *, required: bool = False) -> Any:
    return StringConstraints(strip_whitespace=True, min_length=int(required), max_length=length)


Storable = AfterValidator(_storable)
Title = Annotated[str, text_up_to(200, required=True), Storable]
Line = Annotated[str, text_up_to(500), Storable]
Prose = Annotated[str, text_up_to(20_000), Storable]


def markdown(source: str) -> Markup:
    # No images: they would make witnesses' browsers call another host.
    html = nh3.clean(
        _renderer.render(source),
        tags=nh3.ALLOWED_TAGS - {"img"},
        set_tag_attribute_values={"a": {"target": "_blank"}},
    )
    return Markup(html)
