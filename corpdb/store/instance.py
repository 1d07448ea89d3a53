"""How DuckDB is started: its share of the budget, and the files that it may reach."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import duckdb

from corpdb.resources import Resources
from corpdb.store.scripts import literal

LEAST_DUCKDB_MEMORY = 200_000_000
STORAGE_VERSION = "v1.4.0"


def start(
    path: Path | str, resources: Resources, spill: Path, files: Iterable[str], folder: Path
) -> duckdb.DuckDBPyConnection:
    """Start DuckDB on a file, or on none, with no way to reach anything but `files` and `folder`."""
    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
        "storage_compatibility_version": STORAGE_VERSION,
        "temp_directory": str(spill),
        "threads": resources.threads,
        "memory_limit": f"{max(LEAST_DUCKDB_MEMORY, resources.memory // 4)}B",
    }
    connection = duckdb.connect(path, config=config)
    connection.execute(
        f"set allowed_paths = [{', '.join(map(literal, files))}];"
        f"set allowed_directories = [{literal(str(folder))}];"
        "set enable_progress_bar = false; set enable_external_access = false;"
        "set lock_configuration = true"
    )
    return connection
