"""How much of the machine corpdb uses, and where its own files are."""

import gc
import os
import re
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from corpdb.errors import UsageError

T = TypeVar("T")
R = TypeVar("R")

DEFAULT_MEMORY = "2GB"
LEAST_MEMORY = 500_000_000
FOOTPRINT = 400_000_000
"""What the libraries and a large vocabulary take before any work is done."""
LEAST_PER_THREAD = 50_000_000
M_ARENA_MAX = -8
"""The number of a setting in glibc's malloc.h."""


@dataclass(frozen=True)
class Resources:
    """A budget of bytes and threads. It changes how work is batched, never a result."""

    memory: int
    threads: int

    @classmethod
    def parse(cls, memory: str | None = None, threads: int | None = None) -> "Resources":
        """Read a size such as `4GB`. Threads default to the machine's cores, up to 8."""
        size = re.fullmatch(r"\s*(\d+\.?\d*)\s*([MGT])I?B?\s*", (memory or DEFAULT_MEMORY).upper())
        budget = int(float(size[1]) * 1000 ** (2 + "MGT".index(size[2]))) if size else 0
        if budget < LEAST_MEMORY:
            raise UsageError(f"memory must be 500MB or more, written like 4GB, not {memory!r}.")
        if threads is not None and threads < 1:
            raise UsageError(f"threads must be 1 or more, not {threads}.")
        return cls(budget, threads or min(8, os.cpu_count() or 1))

    @property
    def spare(self) -> int:
        """The bytes that are left for batches of work."""
        return max(self.memory - FOOTPRINT, self.memory // 5)

    def affordable(self) -> "Resources":
        """The same, with no more threads than have room for batches of a useful size."""
        return Resources(self.memory, max(1, min(self.threads, self.spare // LEAST_PER_THREAD)))

    def portion(self, bytes_each: int) -> int:
        """How many items of this size each thread can work on at once."""
        return max(1, self.spare // self.threads // bytes_each)

    def sharing(self, worthwhile: bool) -> "Resources":
        """The same, or one thread where the work is so light that threads would slow it."""
        return self if worthwhile else Resources(self.memory, 1)

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Apply `function` on the threads, in order, working only a few items ahead."""
        if self.threads == 1 or (isinstance(items, Sized) and len(items) < 2):
            yield from map(function, items)
            return
        with ThreadPoolExecutor(self.threads) as pool:
            pending: deque[Future[R]] = deque()
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > self.threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that builds millions of lasting objects, which each collection would walk again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _ask_glibc(function: str, *arguments: int) -> None:
    if sys.platform == "linux":
        import ctypes

        with suppress(AttributeError):  # Another C library.
            getattr(ctypes.CDLL(None), function)(*arguments)


def limit_heaps(threads: int) -> None:
    """Have threads share glibc's heaps. It would make eight for each core, and each holds on to
    tens of megabytes that it has freed. A user's own setting stands.
    """
    if "MALLOC_ARENA_MAX" not in os.environ:
        _ask_glibc("mallopt", M_ARENA_MAX, (threads + 1) // 2)


def trim_heaps() -> None:
    """Give back what NumPy has freed, which Polars and DuckDB cannot use: they allocate apart."""
    _ask_glibc("malloc_trim", 0)


def shipped(folder: str) -> Path:
    """The `sql` or `r` folder: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    return package / folder if (package / folder).is_dir() else package.parent / folder
