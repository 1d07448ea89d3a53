"""The package's SQL files, and safe quoting for the statements built around them."""

from collections.abc import Sequence
from functools import cache

from corpdb.resources import shipped

PUBLIC = (
    "wilson",
    "features",
    "text_counts",
    "token_view",
    "span_view",
    "node_sums",
    "node_variances",
    "text_nodes",
    "variances_by",
    "genre_variances",
    "genre_sums",
)


@cache
def script(name: str) -> str:
    """The text of one file in sql/."""
    return (shipped("sql") / f"{name}.sql").read_text(encoding="utf-8")


def identifier(name: str) -> str:
    """Quote a name."""
    return '"' + name.replace('"', '""') + '"'


def literal(value: str) -> str:
    """Quote a string, for the places where SQL takes no bound value."""
    return "'" + value.replace("'", "''") + "'"


def public_objects(attributes: Sequence[str], levels: Sequence[str]) -> str:
    """The statements that make every view and macro, for these token attributes and levels."""
    columns = "".join(
        f"types.annotation[{slot}] as {identifier(name)},"
        for slot, name in enumerate(attributes, 1)
    )
    filling = {
        "token_view": ("/* attributes */", columns),
        "genre_variances": ("/* levels */", ", ".join(map(literal, levels))),
    }
    return "\n".join(
        script(name).replace(*filling[name]) if name in filling else script(name) for name in PUBLIC
    )
