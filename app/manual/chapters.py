"""Turns the Markdown in docs/ into pages, with the anchors and links that it has on GitHub."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import pygments
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup
from PIL import Image
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from app.assets import asset_folder
from app.errors import NotFound
from app.web.urls import url

INDEX = "README"
# Tables and code may scroll sideways, which the keyboard must reach too.
_SCROLLING = {
    "<table>": '<div class="table" tabindex="0"><table>',
    "</table>": "</table></div>",
    "<pre>": '<pre tabindex="0">',
}


@dataclass(frozen=True)
class Chapter:
    title: str
    sections: dict[str, str]
    """The second-level headings, by anchor."""
    html: Markup


def _highlighted(code: str, language: str, _: str) -> str:
    return str(pygments.highlight(code, get_lexer_by_name(language or "text"), HtmlFormatter(nowrap=True)))


_markdown = MarkdownIt("commonmark", {"html": False, "highlight": _highlighted}).enable("table")


@cache
def _files() -> dict[str, Path]:
    folder = asset_folder("docs")
    return {path.relative_to(folder).as_posix(): path for path in folder.rglob("*.*")}


def find_file(name: str) -> Path:
    if name not in _files():
        raise NotFound("The manual has no such page.")
    return _files()[name]


def _text(inline: Token) -> str:
    return "".join(child.content for child in inline.children or ())


def _address(target: str, root: str) -> str:
    if re.match(r"#|\w+:", target):
        return target
    name, mark, anchor = target.partition("#")
    return f"{root}/{name.removesuffix('.md')}".removesuffix(f"/{INDEX}") + mark + anchor


def _link_to(target: str, *content: Token) -> list[Token]:
    return [Token("link_open", "a", 1, attrs={"href": target}), *content, Token("link_close", "a", -1)]


def _with_addresses(tokens: list[Token], root: str) -> Iterator[Token]:
    for token in tokens:
        if token.type == "link_open":
            token.attrs["href"] = _address(str(token.attrs["href"]), root)
        if token.type != "image":
            yield token
            continue
        source = str(token.attrs["src"])
        # With its size known, a picture that loads late does not push an anchor off the screen.
        with Image.open(find_file(source)) as picture:
            token.attrs.update(
                src=_address(source, root), width=picture.width, height=picture.height, loading="lazy"
            )
        yield from _link_to(_address(source, root), token)


def _label_cells(tokens: list[Token]) -> None:
    """Gives each cell its column's heading, which a narrow screen shows beside it."""
    headings: list[str] = []
    for token, inline in pairwise(tokens):
        if token.type == "table_open":
            headings = []
        elif token.type == "th_open":
            headings.append(_text(inline))
        elif token.type == "td_open":
            token.attrs["data-heading"] = headings[0]
            headings.append(headings.pop(0))


def chapter(name: str) -> Chapter:
    return _rendered(name, url("/manual"))


@cache
def _rendered(name: str, root: str) -> Chapter:
    tokens = _markdown.parse(find_file(f"{name}.md").read_text("utf-8"))
    _label_cells(tokens)
    anchors: list[str] = []
    sections = {}
    for token, inline in pairwise(tokens):
        inline.children = list(_with_addresses(inline.children or [], root))
        if token.type == "heading_open" and token.tag != "h1":
            anchor = re.sub(r"[^\w\- ]", "", _text(inline).lower()).replace(" ", "-")
            token.attrs["id"] = f"{anchor}-{anchors.count(anchor)}" if anchor in anchors else anchor
            anchors.append(anchor)
            inline.children = _link_to(f"#{token.attrs['id']}", *inline.children)
            if token.tag == "h2":
                sections[str(token.attrs["id"])] = _text(inline)
    html = _markdown.renderer.render(tokens, _markdown.options, {})
    for plain, scrolling in _SCROLLING.items():
        html = html.replace(plain, scrolling)
    return Chapter(_text(tokens[1]), sections, Markup(html))


@cache
def contents() -> dict[str, dict[str, str]]:
    """Under each heading of the index, the chapters that its list begins with, and their titles."""
    parts = find_file(f"{INDEX}.md").read_text("utf-8").split("\n## ")[1:]
    listed = {part.partition("\n")[0]: re.findall(r"^- \[(.+?)\]\((.+?)\.md\)", part, re.M) for part in parts}
    return {part: {name: title for title, name in links} for part, links in listed.items() if links}
