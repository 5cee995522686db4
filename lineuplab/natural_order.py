"""The one order of labels: in tables, on axes, in results and among file names.

A data set's fingerprint rests on the order of its categories, so that order must last. natsort's differs for
accented letters, and would read the hyphen in “site-2” as a sign.
"""

import math
import re

_NUMBER = re.compile(r"-?[0-9]+([.,][0-9]+)?(e[-+][0-9]+)?")


def natural_order(label: object) -> tuple[float, list[int | str], str]:
    """A key for sorting: numbers by size, then words, with “dose 9” before “dose 10”."""
    text = str(label)
    size = float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else math.inf
    parts = re.split(r"([0-9]{1,18})", text.casefold())
    words = [int(part) if index % 2 else part for index, part in enumerate(parts)]
    return label if isinstance(label, int | float) else size, words, text
