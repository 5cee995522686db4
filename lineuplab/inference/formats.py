"""Numbers as every page, report and terminal prints them."""

MISSING = "–"


def p_text(p_value: float | None) -> str:
    """Three significant digits, and more where rounding would carry the value across 0.05."""
    if p_value is None:
        return MISSING
    if p_value < 1e-4:
        return "<1e-300" if p_value < 1e-300 else f"{p_value:.2e}"
    short = f"{p_value:#.3g}"
    return f"{p_value:.9g}" if short == "0.0500" and p_value > 0.05 * (1 + 1e-9) else short


def count_text(count: float | None) -> str:
    """A count that several picks may have made fractional."""
    return MISSING if count is None else f"{count:,.2f}".rstrip("0").rstrip(".")


def ratio_text(ratio: float | None) -> str:
    if ratio is None:
        return MISSING
    return f"{ratio:,.0f}" if 99.5 <= ratio < 1e6 else f"{ratio:#.3g}"
