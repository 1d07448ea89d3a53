"""The errors that corpdb raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class CorpdbError(Exception):
    """The base of every error that a user can act on."""

    exit_status = 1


class DataError(CorpdbError):
    """A file, table or database cannot be used as it is."""

    def __init__(self, message: str, source: object = None, line: int | None = None) -> None:
        place = [] if source is None else [str(source)]
        if line is not None:
            place.append(f"line {line}")
        super().__init__(f"{', '.join(place)}: {message}" if place else message)


class UsageError(CorpdbError):
    """A call asks for something that makes no sense."""

    exit_status = 2


class QueryError(UsageError):
    """A query cannot be understood. The message points at the place."""

    def __init__(self, message: str, query: str = "", offset: int = 0) -> None:
        start = max(0, offset - 60)
        shown = " ".join(query[start : start + 76].splitlines())
        super().__init__(f"{message}\n  {shown}\n  {' ' * (offset - start)}^" if query else message)


def listing(items: Iterable[object], most: int = 8) -> str:
    """Join items with commas, naming the first `most` and counting the rest."""
    shown = [str(item) for item in items]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def unknown(kind: str, name: str, valid: Iterable[str]) -> str:
    """Say that there is no `kind` called `name`, and give the nearest valid names."""
    choices = list(valid)
    if not choices:
        return f"There is no {kind} {name!r}, nor any other."
    near = get_close_matches(name, choices, n=3)
    hint = f" Did you mean {' or '.join(map(repr, near))}?" if near else ""
    return f"There is no {kind} {name!r}.{hint} Choose from: {listing(choices, 20)}."
