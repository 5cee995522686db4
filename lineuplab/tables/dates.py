"""Dates and times as people write them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lineuplab.aliases import Floats, Integers, Mask
from lineuplab.tables.cells import cast_all, holds, matches, named_groups
from lineuplab.tables.options import DateOrder

Instants = NDArray[np.datetime64]

# English, German, French, Spanish, Italian, Portuguese and Dutch.
MONTH_NAMES = (
    "jan january januar jän janv janvier ene enero gen gennaio janeiro januari",
    "feb february februar févr février febrero febbraio fev fevereiro februari",
    "mar march mär märz mrz mars marzo março mrt maart",
    "apr april avr avril abr abril aprile",
    "may mai mayo mag maggio maio mei",
    "jun june juni juin junio giu giugno junho",
    "jul july juli juil juillet julio lug luglio julho",
    "aug august août ago agosto augustus",
    "sep sept september septembre septiembre set settembre setembro",
    "oct october okt oktober octobre octubre ott ottobre out outubro",
    "nov november novembre noviembre novembro",
    "dec december dez dezember déc décembre dic diciembre dicembre dezembro",
)
MONTHS = {name: number for number, names in enumerate(MONTH_NAMES, 1) for name in names.split()}
RESPELLINGS = {
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ": "",
    r"(\d)(?:st|nd|rd|th)\b": r"\1",
    r"^(\d\d?)([a-z]{3})(\d{2,4})": r"\1 \2 \3",
    r"^(\d{4})年(\d\d?)月(\d\d?)日": r"\1-\2-\3",
}
DATE = (
    r"^(?P<a>\d{1,4}|\pL+)(?P<mark>[-/.]|[., ] ?)(?P<b>\d{1,4}|\pL+)"
    r"(?:(?:[-/.]|[., ] ?)(?P<c>\d{4}|\d\d?))?"
    r"(?:[t, ]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r" ?(?P<half>[ap])?(?:\.?m\.?)?"
    r" ?(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?$"
)
OFFSET = r"(?i)(:\d\d(?:[.,]\d+)? ?[apm.]* ?)(?:z|utc|gmt)?[-+]\d\d:?(?:\d\d)?$"
CLOCK = r"^(?P<sign>-?)(?P<hour>\d{1,9}):(?P<minute>[0-5]\d):(?P<second>[0-5]\d(?:\.\d+)?)$"
NOT_A_DATE = np.datetime64("NaT", "us")


@dataclass(frozen=True)
class Dates:
    """The orders that fit most cells, each with its reading. The key is None if none is needed."""

    readings: dict[DateOrder | None, Instants]
    short_years: bool = False

    @property
    def found(self) -> Mask:
        return ~np.isnat(next(iter(self.readings.values())))


def parse_dates(text: Any, wanted: DateOrder | None = None) -> Dates:
    """Times with an offset are moved to UTC."""
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        if (values := cast_all(text, kind)) is not None:
            return Dates({None: values})
    encoded = pc.fill_null(text, "").dictionary_encode()
    dates = _parse_distinct(encoded.dictionary, wanted)
    rows = encoded.indices.to_numpy()
    return Dates({order: values[rows] for order, values in dates.readings.items()}, dates.short_years)


def _parse_distinct(text: Any, wanted: DateOrder | None) -> Dates:
    text = pc.utf8_lower(text)
    for pattern, replacement in RESPELLINGS.items():
        text = pc.replace_substring_regex(text, pattern, replacement)
    part = named_groups(text, DATE)
    a, b, c = (_whole(part[name]) for name in "abc")
    digits = {name: np.asarray(pc.utf8_length(part[name])) * (_whole(part[name]) >= 0) for name in "abc"}
    month_a, month_b = _month(part["a"]), _month(part["b"])
    year_a, year_c = _year(a, digits["a"]), _year(c, digits["c"])
    two_parts = matches(part["c"], "^$")
    punctuated = matches(part["mark"], r"^([-/.]|\. )$")
    dotted = matches(part["mark"], r"^\.")

    plain = np.select(
        [
            (digits["a"] == 4) & ~two_parts & (punctuated | (month_b > 0)),
            (digits["a"] == 4) & two_parts & (digits["b"] == 2) & matches(part["mark"], "^-$"),
            (month_a > 0) & two_parts & (digits["b"] == 4),
            month_a > 0,
            month_b > 0,
        ],
        [
            _days(a, np.maximum(b, month_b), c),
            _days(a, b, np.ones_like(a)),
            _days(b, month_a, np.ones_like(a)),
            _days(year_c, month_a, b),
            _days(year_c, month_b, a),
        ],
        NOT_A_DATE,
    )
    # 1.2.10 is a version, not a date.
    in_full = (digits["c"] == 4) | ((digits["a"] == 2) & (digits["b"] == 2))
    open_order = punctuated & (digits["a"] > 0) & (digits["a"] <= 2) & (b >= 0) & (in_full | ~dotted)
    orders: dict[DateOrder, Instants] = {
        "dmy": _days(year_c, b, a),
        "mdy": _days(year_c, a, b),
        "ymd": _days(year_a, b, np.where(digits["c"] <= 2, c, -1)),
    }
    fits = {order: np.count_nonzero(open_order & ~np.isnat(days)) for order, days in orders.items()}
    time: Any = _time_of_day(part)
    short_years = bool(
        (((month_a > 0) | (month_b > 0) | open_order) & (digits["c"] == 2) & (digits["a"] < 4)).any()
    )
    if not (most := max(fits.values())):
        return Dates({None: plain + time}, short_years)
    best = [order for order in orders if fits[order] == most]
    if wanted in best:
        best = [wanted]
    elif "dmy" in best and dotted[open_order].all():  # wherever dates take points, the day comes first
        best = ["dmy"]
    elif len(best) > 1 and not matches(part["mark"], "-")[open_order].any():
        best = [order for order in best if order != "ymd"]
    return Dates({order: np.where(open_order, orders[order], plain) + time for order in best}, short_years)


def without_offsets(text: Any) -> Any:
    """The times as their own clocks showed them, or None if no cell has an offset."""
    if holds(text, rb":") and matches(text, OFFSET).any():
        return pc.replace_substring_regex(text, OFFSET, r"\1")
    return None


def on_local_days(utc: Instants, local: Instants) -> tuple[Instants, str | None]:
    """UTC, which keeps order and intervals, unless it has some time on another day. And a note on which."""
    known = ~np.isnat(utc) & ~np.isnat(local)
    if (utc.astype("datetime64[D]") != local.astype("datetime64[D]"))[known].any():
        return np.where(known, local, utc), "the times are local, as UTC would move some to another day."
    return utc, "the times are moved to UTC." if (utc != local)[known].any() else None


def clock_seconds(text: Any) -> Floats:
    """Of cells such as 25:00:00, with NaN for any other."""
    part = named_groups(text, CLOCK)
    second = np.asarray(pc.cast(pc.binary_join_element_wise("0", part["second"], ""), pa.float64()))
    seconds = _whole(part["hour"]) * 3_600 + _whole(part["minute"]) * 60 + second
    return np.where(matches(text, CLOCK), np.where(matches(part["sign"], "-"), -seconds, seconds), np.nan)


def like_day_counts(values: Floats) -> bool:
    """Whether all are a spreadsheet's numbers for days from 2000 to 2039."""
    present = values[~np.isnan(values)]
    return bool(present.size and ((present >= 36_526) & (present <= 51_135) & (present % 1 == 0)).all())


def from_day_counts(values: Floats) -> Instants:
    """Spreadsheets' serial days, years, and numbers such as 20260131."""
    whole = np.nan_to_num(values, nan=-1).clip(-1, 1e9).astype(np.int64)
    one = np.ones_like(whole)
    serial = np.datetime64("1899-12-30", "us") + (np.nan_to_num(values).clip(0, 1e5) * 86_400).round().astype(
        "timedelta64[s]"
    )
    days: Instants = np.select(
        [whole >= 10_000_000, (whole >= 1000) & (whole <= 2200), (whole > 2200) & (whole < 100_000)],
        [_days(whole // 10_000, whole // 100 % 100, whole % 100), _days(whole, one, one), serial],
        NOT_A_DATE,
    )
    return days


def _whole(text: Any) -> Integers:
    return np.asarray(pc.cast(pc.if_else(matches(text, r"^\d+$"), text, "-1"), pa.int64()))


def _month(text: Any) -> Integers:
    positions = pc.fill_null(pc.index_in(text, pa.array(list(MONTHS))), -1)
    return np.take(np.array([*MONTHS.values(), 0], np.int64), np.asarray(positions, np.int64))


def _year(value: Integers, digits: Integers) -> Integers:
    return np.select([digits == 4, digits == 2], [value, value + np.where(value < 69, 2000, 1900)], -1)


def _days(year: Integers, month: Integers, day: Integers) -> Instants:
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    real = (
        (year >= 1000)
        & (year <= 9999)
        & (month >= 1)
        & (month <= 12)
        & (days.astype("datetime64[M]") == months)
    )
    return np.where(real, days, np.datetime64("NaT", "D")).astype("datetime64[us]")


def _time_of_day(part: dict[str, Any]) -> NDArray[np.timedelta64]:
    hour, minute, zone_hour, zone_minute = (
        _whole(part[name]).clip(0) for name in ("hour", "minute", "zone_hour", "zone_minute")
    )
    seconds = pc.binary_join_element_wise("0", pc.replace_substring(part["second"], ",", "."), "")
    second = np.asarray(pc.cast(seconds, pa.float64()))
    real = (hour <= 24) & (minute < 60) & (second < 61)
    hour = np.where(matches(part["half"], "."), hour % 12 + 12 * matches(part["half"], "p"), hour)
    offset = np.where(matches(part["sign"], "-"), -1, 1) * (zone_hour * 60 + zone_minute)
    microseconds = (((hour * 60 + minute - offset) * 60 + second) * 1e6).round().astype("timedelta64[us]")
    return np.where(real, microseconds, np.timedelta64("NaT", "us"))
