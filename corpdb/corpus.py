"""The object that Python users hold."""

from typing import Any

from corpdb.commands import COMMANDS, load
from corpdb.store.database import Database


class Corpus(Database):
    """A corpus, with every command as a method."""

    def __getattr__(self, name: str) -> Any:
        for command, place in COMMANDS.items():
            if place.endswith(f".{name}"):
                return load(command).__get__(self)
        raise AttributeError(name)
