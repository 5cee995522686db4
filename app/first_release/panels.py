"""What a lineup's stored panels say about its data."""

import hashlib
import io
from collections.abc import Collection

_MAX_VALUES = 5_000_000


def factors_in(panel_data: bytes | None) -> dict[str, bool]:
    """Whether each column has levels. Empty if there are no panels to tell from."""
    import pyarrow as pa
    import pyarrow.parquet

    try:
        schema = pyarrow.parquet.read_schema(io.BytesIO(panel_data or b""))
    except (pa.ArrowException, OSError):
        return {}
    measures = (pa.types.is_integer, pa.types.is_floating, pa.types.is_timestamp)
    return {
        each.name: not any(is_(each.type) for is_ in measures) for each in schema if each.name != ".sample"
    }


def digest_of(panel_data: bytes | None, position: int | None, columns: Collection[str]) -> str | None:
    """Of one panel's values in these columns, if there are any to be read."""
    import pyarrow as pa
    import pyarrow.compute
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(panel_data or b""))
        names = sorted(set(columns) & set(file.schema_arrow.names))
        if not position or not names or file.metadata.num_rows * len(names) > _MAX_VALUES:
            return None
        rows = file.read([".sample", *names])
        panel = rows.filter(pyarrow.compute.field(".sample") == position).select(names)
    except (pa.ArrowException, OSError):
        return None
    return hashlib.sha256(repr(panel.to_pydict()).encode()).hexdigest()
