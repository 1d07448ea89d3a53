"""How DuckDB is started: its share of the budget, and the files that it may reach."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import duckdb

from corpdb.resources import Resources, limit_heaps
from corpdb.store.scripts import literal

LEAST_DUCKDB_MEMORY = 200_000_000
STORAGE_VERSION = "v1.4.0"


def _limit(resources: Resources) -> int:
    return max(LEAST_DUCKDB_MEMORY, resources.memory // 4)


def shedding(resources: Resources) -> str:
    """Statements that make DuckDB drop most of what it has read, which it keeps up to its limit."""
    return (
        f"set memory_limit = '{resources.spare // 16}B'; set memory_limit = '{_limit(resources)}B'"
    )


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
