"""A store's memory of what it has read, within a budget of bytes."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

import polars as pl

T = TypeVar("T")


def _bytes(value: object) -> int:
    if isinstance(value, pl.DataFrame | pl.Series):
        return int(value.estimated_size())
    if isinstance(value, tuple):
        return sum(map(_bytes, value))
    if isinstance(value, dict):
        return 120 * len(value) + 200
    return getattr(value, "nbytes", 0) + 200


class Cache:
    """Keeps values until the budget is spent, then drops those unused for longest."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self._used = 0
        self._values: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._lock = threading.Lock()
        self._making: dict[Hashable, threading.Lock] = {}

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        """The value kept under `key`, made now if there is none, and by one thread only."""
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
                return cast(T, self._values[key][0])
            turn = self._making.setdefault(key, threading.Lock())
        with turn:
            if (held := self._values.get(key)) is not None:
                return cast(T, held[0])
            try:
                return self._keep(key, make())
            finally:
                self._making.pop(key, None)

    def _keep(self, key: Hashable, value: T) -> T:
        with self._lock:
            if key not in self._values:
                self._values[key] = value, _bytes(value)
                self._used += self._values[key][1]
            while self._used > self.budget and len(self._values) > 1:
                self._used -= self._values.popitem(last=False)[1][1]
        return value

    def clear(self) -> None:
        """Forget everything."""
        with self._lock:
            self._values.clear()
            self._used = 0
