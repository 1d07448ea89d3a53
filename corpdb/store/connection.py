"""The one owner of a process's connection to a database file."""

import shutil
import tempfile
import threading
import time
import uuid
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar

import duckdb
import duckdb.func
import polars as pl

from corpdb.errors import DataError
from corpdb.resources import Resources, trim_heaps
from corpdb.store.backlog import Backlog
from corpdb.store.cache import Cache
from corpdb.store.instance import STORAGE_VERSION, shed_written, start
from corpdb.store.scripts import identifier, literal, public_objects, script

FORMAT_VERSION = 1
LOCK_WAIT_SECONDS = 5.0
OWN_FILES = ("", ".wal", ".wal.checkpoint", ".wal.recovery")


class _Stream:
    """A frame as a bare Arrow stream, which DuckDB reads without importing pyarrow."""

    def __init__(self, frame: pl.DataFrame) -> None:
        # DuckDB 1 filters a stream through pyarrow, which cannot filter Polars' strings.
        self.frame = frame.to_arrow() if duckdb.__version__.startswith("1.") else frame

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self.frame.__arrow_c_stream__(requested_schema)


@contextmanager
def _tables(
    connection: duckdb.DuckDBPyConnection, frames: dict[str, pl.DataFrame]
) -> Iterator[None]:
    """Let statements read frames by name."""
    streams = {name: _Stream(frame) for name, frame in frames.items()}
    for name, stream in streams.items():
        connection.register(name, stream)
    try:
        yield
    finally:
        for name, stream in streams.items():
            del stream.frame  # DuckDB holds on to the stream until the commit.
            with suppress(duckdb.TransactionException, duckdb.FatalException):
                connection.unregister(name)


def is_database(path: Path) -> bool:
    """Whether a file begins as a DuckDB database does."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(12)[8:] == b"DUCK"


class Store:
    """A corpdb file: read-only except in `transaction`, and cut off from all other files.

    File locks are per process, so `Store.at` gives everyone in it the same object.
    """

    _open: ClassVar["weakref.WeakValueDictionary[Path, Store]"] = weakref.WeakValueDictionary()

    def __init__(self, path: Path, resources: Resources) -> None:
        self.path = path
        self.resources = resources
        self.cache = Cache(resources.memory // 4)
        self._inserts: Backlog | None = None
        self._inserted = 0
        """The bytes inserted since DuckDB last dropped what it had written."""
        self.analyses = 0
        """How many analyses have begun."""
        self._revision: str | None = None
        self._connection: duckdb.DuckDBPyConnection | None = None
        self._reader: duckdb.DuckDBPyConnection | None = None
        self._shared = False
        self._prepared: set[str] = set()
        self._lock = threading.RLock()
        # Processes that share a spill folder overwrite each other's files.
        self._spill = Path(tempfile.gettempdir()) / f"corpdb-{uuid.uuid4().hex}"
        self._compacting = path.with_name(f".{path.name}.compacting")
        weakref.finalize(self, shutil.rmtree, self._spill, ignore_errors=True)

    @classmethod
    def at(cls, path: Path, resources: Resources) -> "Store":
        """The store for a file. It takes on the latest budget that it is given."""
        path = path.resolve()
        store = cls._open.get(path) or cls._open.setdefault(path, cls(path, resources))
        if store.resources != resources:
            store.release(wholly=True)
            store.resources, store.cache = resources, Cache(resources.memory // 4)
        return store

    @property
    def writing(self) -> bool:
        """Whether a transaction is open."""
        return self._inserts is not None

    def create(self) -> None:
        """Make an empty database. The file appears whole, and never over another."""
        try:
            with tempfile.TemporaryDirectory(prefix=".corpdb-", dir=self.path.parent) as folder:
                draft = Path(folder) / "draft.duckdb"
                with self._instance(draft) as connection:
                    connection.execute(f"begin; {script('schema')} {public_objects([], [])}")
                    connection.execute(
                        "insert into corpdb_info values ('format_version', ?), ('revision', ?)",
                        [str(FORMAT_VERSION), uuid.uuid4().hex],
                    )
                    connection.execute("commit; checkpoint")
                if not self.path.exists():
                    # A log left by a deleted database would be replayed into the new one.
                    Path(f"{self.path}.wal").unlink(missing_ok=True)
                    draft.rename(self.path)
        except (OSError, duckdb.Error) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            raise DataError(f"The database cannot be created: {reason}.", self.path) from None

    def _instance(self, path: Path | str) -> duckdb.DuckDBPyConnection:
        own = (f"{self.path}{suffix}" for suffix in OWN_FILES)
        return start(path, self.resources, self._spill, own, self._compacting)

    def _attached(self) -> duckdb.DuckDBPyConnection:
        """Readers attach the file to a DuckDB that outlives `release`: starting one is slow."""
        self._reader = self._reader or self._instance(":memory:")
        self._reader.execute(
            f"attach {literal(str(self.path))} as corpus (type duckdb, read_only); use corpus"
        )
        return self._reader

    def _wait_for_file(self, write: bool) -> duckdb.DuckDBPyConnection:
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while True:
            try:
                return self._instance(self.path) if write else self._attached()
            except duckdb.Error as error:
                if not any(sign in str(error) for sign in ("set lock", "another process")):
                    raise DataError(f"The database cannot be opened: {error}", self.path) from None
                if time.monotonic() > deadline:
                    raise DataError(
                        "Another program is using this database. Wait for it to finish, or "
                        "close the database there, and try again.",
                        self.path,
                    ) from None
                time.sleep(0.05)

    def _open_file(self, write: bool) -> duckdb.DuckDBPyConnection:
        """Connect to the file if it is ours, and forget what was cached of an older state."""
        if not self.path.exists():
            raise DataError("There is no such database. `corpdb import` makes one.", self.path)
        if not is_database(self.path):
            raise DataError(
                "This is not a corpdb database, and the database comes first.", self.path
            )
        self._connection = connection = self._wait_for_file(write)
        try:
            info = dict(connection.execute("select key, value from corpdb_info").fetchall())
            version, revision = int(info["format_version"]), info["revision"]
        except (duckdb.Error, KeyError, ValueError, TypeError):
            self.release()
            raise DataError("This is a DuckDB file, but not corpdb's.", self.path) from None
        if version > FORMAT_VERSION:
            self.release()
            raise DataError(
                f"This database has format {version}, and this corpdb reads formats up to "
                f"{FORMAT_VERSION}. Upgrade corpdb.",
                self.path,
            )
        if revision != self._revision:
            self.cache.clear()
            self._revision = revision
        return connection

    @property
    def connection(self) -> duckdb.DuckDBPyConnection:
        """The live connection, opened read-only if there is none."""
        if (connection := self._connection) is not None and not self.writing:
            return connection
        with self._lock:
            if self._inserts:
                self._inserts.finish()
            return self._connection or self._open_file(write=False)

    def cursor(self) -> duckdb.DuckDBPyConnection:
        """A second connection for reading, which lasts until `release`."""
        self._shared = True
        return self.connection.cursor().execute("use corpus")

    def release(self, wholly: bool = False) -> None:
        """Let go of the file. The next use reopens it, with the cache if nobody has written.

        `wholly` also stops the reader's DuckDB, so that it starts again with new settings.
        """
        with self._lock:
            connection, self._connection = self._connection, None
            if connection is not None and connection is not self._reader:
                connection.close()
            elif connection is not None and not (wholly or self._shared):
                try:
                    connection.execute("use memory; detach corpus")
                except duckdb.Error:
                    wholly = True
            if self._reader is not None and (wholly or self._shared):
                self._reader.close()
                self._reader, self._shared = None, False
                self._prepared.clear()

    @contextmanager
    def _given(self, frames: dict[str, pl.DataFrame]) -> Iterator[duckdb.DuckDBPyConnection]:
        with self._lock:
            connection = self.connection
            try:
                with _tables(connection, frames):
                    yield connection
            except duckdb.Error as error:
                if self.writing:
                    raise
                raise DataError(f"The database cannot be read: {error}", self.path) from error
            except RuntimeError as error:
                if "Query interrupted" in str(error):  # DuckDB's form of Ctrl-C.
                    connection.interrupt()
                    raise KeyboardInterrupt from None
                raise

    def read(self, sql: str, values: Sequence[Any] = (), **frames: pl.DataFrame) -> pl.DataFrame:
        """Run a query with bound `values`, in which each of `frames` is a table."""
        with self._given(frames) as connection:
            return pl.DataFrame(connection.sql(sql, params=list(values) or None))

    def run(self, sql: str, values: Sequence[Any] = (), **frames: pl.DataFrame) -> None:
        """Run a statement that returns nothing."""
        with self._given(frames) as connection:
            connection.execute(sql, list(values) or None)

    def insert(self, table: str, frame: pl.DataFrame) -> None:
        """In a transaction, append rows by column name, keeping their order.

        It may return before they are written. Any other use of the connection waits for them.
        """
        connection, inserts = self._connection, self._inserts
        assert connection and inserts
        size = int(frame.estimated_size())

        def write() -> None:
            with _tables(connection, {"new_rows": frame}):
                connection.execute(f"insert into {identifier(table)} by name from new_rows")
            self._inserted += size
            if self._inserted > self.resources.spare // 8:
                self._inserted = 0
                shed_written(connection, self.resources)
                trim_heaps()

        if len(frame):
            with self._lock:
                inserts.add(write, size)

    def prepare(
        self, name: str, functions: Mapping[str, tuple[Any, list[str], str]] | None = None
    ) -> None:
        """Define a script's macros for this connection, with the Python functions that they call.

        They shadow the file's own copies, which may lack later fixes.
        """
        with self._lock:
            if name not in self._prepared:
                for called, (function, takes, gives) in (functions or {}).items():
                    self.connection.create_function(
                        f"corpdb_{called}",
                        function,
                        list(map(duckdb.sqltype, takes)),
                        duckdb.sqltype(gives),
                        null_handling=duckdb.func.SPECIAL,
                    )
                self.run(script(name).replace("replace macro", "replace temp macro"))
                self._prepared.add(name)

    @contextmanager
    def transaction(self, compact: bool = False) -> Iterator[None]:
        """Write all or nothing. `compact` then rewrites the file without what was deleted."""
        self.connection  # noqa: B018  A foreign or newer file is refused before any write.
        self.release()
        connection = self._open_file(write=True)
        ahead = self.resources.memory // 40 if self.resources.threads > 1 else 0
        self._inserts = inserts = Backlog(ahead)
        try:
            connection.begin()
            yield
            self.run("update corpdb_info set value = ? where key = 'revision'", [uuid.uuid4().hex])
            connection.commit()
            if compact:
                self._compact(connection)
        except duckdb.OutOfMemoryException:
            raise DataError(
                "Nothing was written: this needs a higher --memory.", self.path
            ) from None
        except duckdb.Error as error:
            raise DataError(f"Nothing was written: {error}", self.path) from error
        finally:
            inserts.abandon()
            self._inserts = None
            self.release()
            self.cache.clear()

    def _compact(self, connection: duckdb.DuckDBPyConnection) -> None:
        """Copy and rename, holding the lock. With no room for a copy the file stays as it is."""
        shutil.rmtree(self._compacting, ignore_errors=True)
        draft = self._compacting / "draft.duckdb"
        try:
            with suppress(OSError, duckdb.Error):
                self._compacting.mkdir()
                [(name,)] = connection.execute("select current_database()").fetchall()
                copy = identifier(f"{name} copy")
                connection.execute(
                    f"checkpoint; attach {literal(str(draft))} as {copy}"
                    f" (storage_version '{STORAGE_VERSION}');"
                    f"copy from database {identifier(name)} to {copy};"
                    f"checkpoint {copy}; detach {copy}"
                )
                shutil.copymode(self.path, draft)
                draft.replace(self.path)
        finally:
            shutil.rmtree(self._compacting, ignore_errors=True)
