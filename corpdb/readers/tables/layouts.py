"""From a count table in any layout to counts."""

from collections.abc import Iterator
from itertools import chain

from corpdb.errors import DataError
from corpdb.readers.tables.counts import Counts, Request
from corpdb.readers.tables.long import long_counts, looks_long
from corpdb.readers.tables.table import Table, concatenated
from corpdb.readers.tables.wide import label_column, turned, wide_counts


def _layout(table: Table, request: Request) -> str:
    """Long if columns are named so; transposed if the size names a row; otherwise wide."""
    size = request.size
    if size and not table.find(size):
        rows = table.strings(label_column(table)).str.to_lowercase()
        if size.lower() in rows and not looks_long(table):
            return "transposed"
    if request.feature_column or request.count_column:
        return "long"
    all_columns = request.features and all(map(table.find, request.features))
    return "long" if looks_long(table) and not all_columns else "wide"


def read_counts(batches: Iterator[Table], layout: str | None, request: Request) -> Counts:
    """Read and check a count table. Without a `layout`, the table's names decide."""
    first = next(batches)
    while not len(first):
        following = next(batches, None)
        if following is None:
            raise DataError("The table has a header and no rows.", first.name)
        first = following
    layout = layout or _layout(first, request)
    if layout == "long":
        return long_counts(first, batches, request)
    table = concatenated(chain([first], batches))
    return wide_counts(turned(table, request) if layout == "transposed" else table, request)
