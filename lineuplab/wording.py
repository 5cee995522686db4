"""Names and counts inside sentences."""

import difflib
from collections.abc import Iterable, Sequence

from lineuplab.errors import InputError


def listed(names: Iterable[object], *, joiner: str = "and", most: int = 6) -> str:
    words = [f"“{name}”" for name in names]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} more"]
    return joined(words, joiner)


def joined(words: Sequence[str], joiner: str = "and") -> str:
    return f" {joiner} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def require_columns(names: Iterable[str], available: Sequence[str], *, field: str) -> None:
    known = set(available)
    for name in names:
        if name not in known:
            folded = {column.casefold(): column for column in available}
            close = difflib.get_close_matches(name.casefold(), folded, n=1)
            hint = f" Did you mean “{folded[close[0]]}”?" if close else ""
            raise InputError(
                f"The data set has no column “{name}”.{hint} Its columns are {listed(available, most=50)}.",
                field=field,
            )


def plural(count: int, one: str, many: str | None = None) -> str:
    many = many or one + ("es" if one.endswith("s") else "s")
    return f"{count:,} {one if count == 1 else many}"
