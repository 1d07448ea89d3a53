"""How DuckDB is started: its share of the budget, and the files that it may reach."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import duckdb

from corpdb.resources import Resources, limit_heaps
from corpdb.store.scripts import literal

LEAST_DUCKDB_MEMORY = 200_000_000
STORAGE_VERSION = "v1.4.0"


def _limit(resources: Resources) -> int:
    return max(LEAST_DUCKDB_MEMORY, resources.memory // 4)


def shedding(resources: Resources, keep: int) -> str:
    """Statements that make DuckDB drop all but `keep` bytes. It keeps blocks up to its limit."""
    return f"set memory_limit = '{keep}B'; set memory_limit = '{_limit(resources)}B'"


def shed_written(connection: duckdb.DuckDBPyConnection, resources: Resources) -> None:
    """Drop the blocks that are in the file by now, and keep the rows that are not."""
    # On another connection, since a failure would end this one's transaction.
    with connection.cursor() as other, suppress(duckdb.OutOfMemoryException):
        [(pending,)] = other.execute(
            "select sum(memory_usage_bytes) from duckdb_memory() where tag != 'BASE_TABLE'"
        ).fetchall()
        other.execute(shedding(resources, pending + resources.spare // 64))


def start(
    path: Path | str, resources: Resources, spill: Path, files: Iterable[str], folder: Path
) -> duckdb.DuckDBPyConnection:
    """Start DuckDB on a file, or on none, with no way to reach anything but `files` and `folder`."""
    limit_heaps(resources.affordable().threads)
    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
        "storage_compatibility_version": STORAGE_VERSION,
        "temp_directory": str(spill),
        # Compress rows as they come, and skip the log: both would lengthen the commit.
        "write_buffer_row_group_count": 1,
        "checkpoint_threshold": "1KB",
        "threads": resources.threads,
        "memory_limit": f"{_limit(resources)}B",
    }
    connection = duckdb.connect(path, config=config)
    connection.execute(
        f"set allowed_paths = [{', '.join(map(literal, files))}];"
        f"set allowed_directories = [{literal(str(folder))}];"
        "set enable_progress_bar = false; set enable_external_access = false;"
        "set allowed_configs = ['memory_limit', 'threads']; set lock_configuration = true"
    )
    return connection
