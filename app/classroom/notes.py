"""Which of a teacher's notes belong to a round."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

_parser = MarkdownIt("commonmark", {"html": False})


def notes_for(notes: str, title: str | None, titles: Iterable[str] = ()) -> tuple[str, str]:
    """The section that is headed by `title`, with its subsections, and the rest of the notes.

    A heading that is another of the class's `titles` ends the section, whatever its level.
    """
    lines = notes.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    headings = {line: (level, names) for line, level, names in _headings(notes)}
    wanted, rounds = title and _folded(title), set(map(_folded, titles))
    own: list[str] = []
    rest: list[str] = []
    own_level = None
    for number, line in enumerate(lines):
        if number in headings:
            level, names = headings[number]
            if wanted in names:
                own_level = level
            elif own_level and (level <= own_level or names & rounds):
                own_level = None
        (own if own_level else rest).append(line)
    return "\n".join(own), "\n".join(rest)


def _headings(notes: str) -> Iterator[tuple[int, int, set[str]]]:
    """Each heading's line and level, and its text both as typed and without its markup."""
    for opening, inline in pairwise(_parser.parse(notes)):
        if opening.type == "heading_open" and opening.map:
            yield opening.map[0], int(opening.tag[1]), {_folded(inline.content), _folded(_plain(inline))}


def _plain(inline: Token) -> str:
    return "".join(part.content for part in inline.children or ())


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())
