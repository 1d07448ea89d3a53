"""The object that Python users hold."""

from typing import TYPE_CHECKING, Any

from corpdb.analyses.sql import save
from corpdb.commands import COMMANDS, load
from corpdb.store.database import Database

if TYPE_CHECKING:
    from sqlalchemy import Engine


class Corpus(Database):
    """A corpus, with every command as a method."""

    save = save

    @property
    def engine(self) -> "Engine":
        """A SQLAlchemy engine on this corpus, read-only."""
        from corpdb.store.engine import make_engine

        return make_engine(self)

    def __getattr__(self, name: str) -> Any:
        for command, place in COMMANDS.items():
            if place.endswith(f".{name}"):
                return load(command).__get__(self)
        raise AttributeError(name)
