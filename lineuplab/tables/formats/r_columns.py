"""R's vectors as columns, by what their classes and attributes say."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from rdata.parser import RObject, RObjectType

from lineuplab.tables.cells import RawColumn
from lineuplab.tables.formats.r_objects import attributes
from lineuplab.tables.formats.typed import floats, instants, labelled, zoned
from lineuplab.tables.limits import check_shape

Decode = Callable[[RObject], str | None]

NUMBERS = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL)
UNITS = {"secs": "seconds", "mins": "minutes"}


def words(item: RObject | None, decode: Decode) -> list[str]:
    """Those of a character vector, with "" for NA. Anything else has none."""
    return [decode(each) or "" for each in item.value] if item and item.info.type is RObjectType.STR else []


def numbers(values: Any) -> Any:
    plain = np.ma.getdata(values)
    # R's NA is a NaN of a kind that makes numpy warn.
    missing = np.ma.getmaskarray(values) | np.isnan(plain)
    return pa.array(plain.astype(plain.dtype.newbyteorder("=")), mask=missing)


def column(item: RObject, decode: Decode) -> RawColumn | None:
    """None for a list or a matrix."""
    about = attributes(item)
    classes = words(about.get("class"), decode)
    if "POSIXlt" in classes:
        return _from_fields(dict(zip(words(about["names"], decode), item.value, strict=True)))
    # scale() returns a matrix of one column.
    if (array := _vector(item, decode)) is None or ("dim" in about and about["dim"].value[0] != len(array)):
        return None
    if "factor" in classes:
        levels = _vector(about["levels"], decode)
        return RawColumn(pa.DictionaryArray.from_arrays(pc.subtract(array, 1), levels))
    if "integer64" in classes or "nanotime" in classes:  # each in the bits of a double
        whole = np.asarray(item.value, np.float64).view(np.int64)
        kind = pa.timestamp("ns") if "nanotime" in classes else pa.int64()
        return RawColumn(pa.array(whole, kind, mask=whole == np.iinfo(np.int64).min))
    if "Date" in classes:
        return RawColumn(instants(floats(array), 86_400 * 10**6))
    if "POSIXct" in classes:
        return zoned(instants(floats(array), 10**6), next(iter(words(about.get("tzone"), decode)), None))
    if "difftime" in classes:
        unit = "".join(words(about.get("units"), decode))[:20]
        return RawColumn(array, unit=UNITS.get(unit, unit))
    if any(each.startswith(("haven_labelled", "labelled")) for each in classes):
        return RawColumn(_as_haven_declares(array, about, decode))
    return RawColumn(array)


def _vector(item: RObject, decode: Decode) -> Any:
    if item.info.type not in (*NUMBERS, RObjectType.STR):
        return None
    check_shape(len(item.value), 1)
    if item.info.type in NUMBERS:
        return numbers(item.value)
    return pa.array(map(decode, item.value), pa.string())


def _as_haven_declares(array: Any, about: dict[str, RObject], decode: Decode) -> Any:
    codes, span, labels = (
        _vector(about[name], decode) if name in about else None
        for name in ("na_values", "na_range", "labels")
    )
    if codes is not None:
        array = pc.if_else(pc.is_in(array, codes), None, array)
    if span is not None:
        array = pc.if_else(
            pc.and_(pc.greater_equal(array, span[0]), pc.less_equal(array, span[1])), None, array
        )
    if labels is None:
        return array
    names = words(attributes(about["labels"]).get("names"), decode)
    return labelled(array, dict(zip(labels.to_pylist(), names, strict=False)))


def _from_fields(fields: dict[str, RObject]) -> RawColumn:
    """What strptime() returns: the time on the local clock, in parts."""
    year, month, day, hour, minute, second = (
        floats(numbers(fields[name].value)) for name in ("year", "mon", "mday", "hour", "min", "sec")
    )
    days = pd.to_datetime({"year": year + 1900, "month": month + 1, "day": day}, errors="coerce")
    seconds = (days - pd.Timestamp(0, unit="s")).dt.total_seconds().to_numpy()
    return RawColumn(instants(seconds + hour * 3_600 + minute * 60 + second, 10**6))
