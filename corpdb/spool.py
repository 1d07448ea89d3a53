"""Arrays that are set aside: in memory while there is room, and then in a temporary file."""

import math
import tempfile
import threading
import weakref
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from corpdb.errors import DataError


class Spool:
    """Holds `room` bytes in memory. Its file has no name, and goes when its arrays have gone."""

    def __init__(self, room: int) -> None:
        self._room = room
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def put(self, array: NDArray[Any]) -> "Stored":
        """Set an array aside. Slicing what comes back gives its rows."""
        with self._lock:
            if array.nbytes <= self._room:
                self._room -= array.nbytes
                return array
            try:
                if self._file is None:
                    self._file = tempfile.TemporaryFile(prefix="corpdb-")  # noqa: SIM115
                    weakref.finalize(self, _discard, self._file)
                start = self._file.seek(0, 2)
                self._file.write(np.ascontiguousarray(array).data)
                self._file.flush()
            except OSError as error:
                raise DataError(
                    f"Counts cannot be set aside here: {error.strerror}. Set TMPDIR to a folder "
                    "with room for them.",
                    tempfile.gettempdir(),
                ) from None
        return Spooled(self, start, array.shape, array.dtype)

    def fill(self, array: NDArray[Any], start: int) -> None:
        """Read into an array from a place in the file."""
        file: Any = self._file
        with self._lock:
            file.seek(start)
            file.readinto(array.data)


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # Closing tries again to write what a full disk refused.
        file.close()


@dataclass(frozen=True)
class Spooled:
    """An array in a spool's file."""

    spool: Spool
    start: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        first, last, _ = rows.indices(self.shape[0])
        found = np.empty((max(last - first, 0), *self.shape[1:]), self.dtype)
        self.spool.fill(found, self.start + first * math.prod(self.shape[1:]) * self.dtype.itemsize)
        return found


Stored = NDArray[Any] | Spooled
