"""Numbers as every page, report and terminal prints them."""

import re

MISSING = "–"
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_SMALL_P = 1e-4


def with_powers(text: str) -> str:
    """For a page: 2.60e-06 becomes 2.60 × 10⁻⁶, which no line breaks."""

    def power(found: re.Match[str]) -> str:
        factor = "" if found[1] == "1" else f"{found[1]}\u202f×\u202f"
        return f"{factor}10{str(int(found[2])).translate(_RAISED)}"

    return re.sub(r"([\d.]+)e([-+]\d+)", power, text)


def p_digits(p_value: float | None) -> str:
    """For a terminal. Three significant digits, and more where rounding would carry the value across 0.05."""
    if p_value is None:
        return MISSING
    if p_value < _SMALL_P:
        return "<1e-300" if p_value < 1e-300 else f"{p_value:.2e}"
    short = f"{p_value:#.3g}"
    return f"{p_value:.9g}" if short == "0.0500" and p_value > 0.05 * (1 + 1e-9) else short


def p_text(p_value: float | None) -> str:
    return with_powers(p_digits(p_value))


def p_statement(p_value: float) -> str:
    text = p_text(p_value)
    return f"p < {text[1:]}" if text.startswith("<") else f"p = {text}"


def plain_p_statement(p_value: float) -> str:
    """For a class, which may not read powers of ten."""
    return f"p < {_SMALL_P}" if p_value < _SMALL_P else p_statement(p_value)


def count_text(count: float | None) -> str:
    """A count that several picks may have made fractional."""
    return MISSING if count is None else f"{count:,.2f}".rstrip("0").rstrip(".")


def ratio_text(ratio: float | None) -> str:
    if ratio is None:
        return MISSING
    return f"{ratio:,.0f}" if 99.5 <= ratio < 1e6 else with_powers(f"{ratio:#.3g}")
