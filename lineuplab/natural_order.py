"""The one order of labels: in tables, on axes, in results and among file names."""

import math
import re
from typing import Any

from natsort import natsort_keygen

_NUMBER = re.compile(r"[-+]?([0-9]+([.,][0-9]*)?|\.[0-9]+)(e[-+]?[0-9]+)?", re.IGNORECASE)
_word_order = natsort_keygen(str.casefold)


def natural_order(label: object) -> tuple[float, Any, str]:
    """A key for sorting: numbers by size, then words, with “dose 9” before “dose 10”."""
    text = str(label)
    # Not natsort's own real numbers, which would read the hyphen in “site-2” as a sign.
    size = float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else math.inf
    return label if isinstance(label, int | float) else size, _word_order(text[:1000]), text
