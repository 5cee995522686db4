"""Where two wordings differ, so that one corrected word in a long text can be found."""

import re
from difflib import SequenceMatcher

_CONTEXT = 60


def pieces(text: str, other: str) -> list[tuple[str, bool]]:
    """All of `text` in pieces, each with whether `other` lacks it."""
    words, others = (re.findall(r"\s+|\S+\s*", each) for each in (text, other))
    spans = SequenceMatcher(None, words, others).get_opcodes()
    return [("".join(words[start:end]), kind != "equal") for kind, start, end, _, _ in spans]


def excerpt(text: str, other: str) -> str:
    """`text`, without the middle of any long passage that `other` has too."""
    return "".join(
        piece if differs or len(piece) < 3 * _CONTEXT else f"{piece[:_CONTEXT]} … {piece[-_CONTEXT:]}"
        for piece, differs in pieces(text, other)
    )
