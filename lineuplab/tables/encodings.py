"""Bytes become text. No detector can tell code pages apart on a table of numbers, so a doubt is asked."""

import json
import re
from dataclasses import dataclass

from lineuplab.errors import InputError
from lineuplab.tables.questions import AmbiguityError, Choice, Question, all_quoted, quoted

WESTERN = "cp1252"
UNICODE = {"utf-8": "UTF-8", "utf-16-le": "UTF-16"}
ASIAN = {
    "cp874": "Windows, Thai",
    "cp932": "Windows, Japanese",
    "gb18030": "Windows, simplified Chinese",
    "cp950": "Windows, traditional Chinese",
    "cp949": "Windows, Korean",
}
# How the letters of the Mac, MS-DOS and ISO code pages look in those of Windows: K”ln, caf‚, Dole±.
SIGN_FOR_A_LETTER = re.compile(r"[A-Za-z](?:[^\w\0-\x7f\xa0’´·][a-z]|[‚„†‡])")
CONTROL = re.compile("[\x80-\x9f]")
NO_WORD = re.compile(rb"[^0-9@-{\x80-\xff]")
LONGEST_WORD = 24


@dataclass(frozen=True)
class CodePages:
    """Text is read where the likely ones agree on it. Otherwise all are offered."""

    likely: tuple[str, ...]
    names: dict[str, str]


OF_FILES = CodePages(
    (WESTERN, "cp1250", "cp1254", "cp1257"),
    {
        WESTERN: "Windows, Western",
        "cp1250": "Windows, Central European",
        "cp1257": "Windows, Baltic",
        "cp1254": "Windows, Turkish",
        "cp1251": "Windows, Cyrillic",
        "cp1253": "Windows, Greek",
        "cp1255": "Windows, Hebrew",
        "cp1256": "Windows, Arabic",
        "cp1258": "Windows, Vietnamese",
        **ASIAN,
        "mac_roman": "Mac Roman",
        "cp850": "MS-DOS, Western",
        "iso8859_2": "ISO Latin-2",
    },
)
# Windows writes the names in a zip as MS-DOS did.
OF_ZIP_NAMES = CodePages(
    ("cp437", "cp850", "cp852"),
    {
        "cp850": "Windows, Western",
        "cp437": "Windows, United States",
        "cp852": "Windows, Central European",
        "cp775": "Windows, Baltic",
        "cp857": "Windows, Turkish",
        "cp866": "Windows, Cyrillic",
        "cp737": "Windows, Greek",
        "cp862": "Windows, Hebrew",
        "cp720": "Windows, Arabic",
        **ASIAN,
    },
)


def decoded(data: bytes, encoding: str, option: str = "encoding") -> str:
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"There is no encoding {quoted(encoding)}.", field=option) from None
    except ValueError:
        raise InputError(f"The file is not text in {quoted(encoding)}.", field=option) from None


def encoding_of(data: bytes, pages: CodePages = OF_FILES) -> str:
    """Raises the question where the bytes leave it open."""
    unicode = json.detect_encoding(data)
    if unicode != "utf-8" or _text(data, unicode) is not None:
        return unicode
    first, *others = pages.likely
    text = _text(data, first)
    if text and all(_text(data, other) == text for other in others) and not SIGN_FOR_A_LETTER.search(text):
        return first
    texts = ((page, _text(data, page)) for page in reversed(pages.names))
    readings = {hash(text): page for page, text in texts if text and not CONTROL.search(text)}
    fitting = [page for page in pages.names if page in readings.values()]
    if b"\0\0" in data[:10_000] or not fitting:
        raise InputError('The file is not text. Save the table as "CSV UTF-8".', field="encoding")
    words = _telling_words(data, fitting, pages.likely)
    choices = tuple(
        Choice(f"{all_quoted(_in(page, words))} in {pages.names[page]}", {"encoding": page})
        for page in fitting
    )
    raise AmbiguityError(
        Question("The file does not say how its letters are encoded. Which is right?", choices)
    )


def name_of(encoding: str) -> str:
    """Of one that was worked out."""
    return "Windows Western (cp1252)" if encoding == WESTERN else "-".join(encoding.upper().split("-")[:2])


def _text(data: bytes, encoding: str) -> str | None:
    try:
        return data.decode(encoding)
    except UnicodeError:
        return None


def _telling_words(data: bytes, pages: list[str], likely: tuple[str, ...]) -> list[bytes]:
    """The first few that are in doubt, and any more that it takes to tell the readings apart."""
    places = sorted(place for byte in range(128, 256) if (place := data.find(byte)) >= 0)
    candidates = list(dict.fromkeys(_word_at(data, place) for place in places))

    def told_apart(words: list[bytes]) -> int:
        return len({_in(page, words) for page in pages})

    chosen = [word for word in candidates if len({_in(page, [word]) for page in likely}) > 1][:3]
    while not chosen or (len(chosen) < 5 and told_apart(chosen) < told_apart(candidates)):
        chosen.append(max(candidates, key=lambda word: told_apart([*chosen, word])))
    return chosen


def _word_at(data: bytes, place: int) -> bytes:
    """From its very start, as letters of two bytes cannot be read from the middle."""
    before, after = data[max(0, place - 2_000) : place][::-1], data[place : place + LONGEST_WORD]
    return NO_WORD.split(before)[0][::-1] + NO_WORD.split(after)[0]


def _in(page: str, words: list[bytes]) -> tuple[str, ...]:
    return tuple(word.decode(page, "ignore")[-2 * LONGEST_WORD :] for word in words)
