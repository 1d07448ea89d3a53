"""Users' tables, from files, data frames and databases, as they are really saved."""

from corpdb.readers.tables.sources import is_url, iter_table, read_table
from corpdb.readers.tables.table import Table

__all__ = ["Table", "is_url", "iter_table", "read_table"]
