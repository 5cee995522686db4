"""Text that a spreadsheet will not run as a formula, and the way back."""

import re

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
# Text that already looks guarded is guarded again, so that two different ids never become one.
_RISKY = re.compile(r"'*(\s*[=+\-@＝＋－＠]|[\t\r\n])")


def guard(text: str) -> str:
    if text[:1].isalnum() or not _RISKY.match(text) or _NUMBER.fullmatch(text):
        return text
    return f"'{text}"


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and guard(text[1:]) == text else text
