"""R's arguments, fitted to a command's declared parameters."""

from collections.abc import Sequence
from inspect import Parameter as Declared
from pathlib import Path
from typing import Any, get_args, get_origin

import polars as pl

from corpdb.commands import load
from corpdb.errors import UsageError
from corpdb.options import Parameter, parameters
from corpdb.rbridge.incoming import Documents, Handle, Named, plain, texts


def function_name(command: str) -> str:
    """What a command is called in R."""
    return "cdb_" + command.replace("-", "_").replace(" ", "_")


def takes_several(parameter: Parameter) -> bool:
    """Whether a parameter takes a vector."""
    return any(get_origin(kind) is Sequence for kind in (parameter.type, *get_args(parameter.type)))


def _fitted(parameter: Parameter, value: Any) -> Any:
    """Refuse a value of the wrong kind, which R's lack of scalars and of types lets through."""
    name, kinds = parameter.name, (parameter.type, *get_args(parameter.type))
    if isinstance(value, pl.Series) and value.null_count():
        raise UsageError(f"{name} cannot be NA. Leave it out, or give a value.")
    value = plain(value)
    if value is None or (isinstance(value, list) and not value):
        if parameter.default is Declared.empty:
            raise UsageError(f"{name} is empty. Give it a value.")
        return parameter.default
    if Any in kinds or (isinstance(value, Handle) and parameter.about.cli is Path):
        return value
    items = value if isinstance(value, list) else [value]
    if len(items) > 1 and not takes_several(parameter):
        raise UsageError(f"{name} takes one value, not {len(items):,}.")
    numeric = int in kinds or float in kinds
    allowed, wanted = (
        ({bool}, "TRUE or FALSE")
        if bool in kinds
        else ({int, float}, "a number")
        if numeric
        else ({str, int, float}, "text")
    )
    if not set(map(type, items)) <= allowed:
        shown = repr(value) if type(value) in (str, int, float, bool) else "what was given"
        raise UsageError(f"{name} must be {wanted}, not {shown}.")
    items = list(map(str, items)) if str in allowed else items
    return items if isinstance(value, list) and takes_several(parameter) else items[0]


def _named_texts(value: Any) -> Any:
    """Strings with names are texts, unless all are files: `sapply` and `fs` name their paths."""
    if not isinstance(value, Named) or not isinstance(value.values, pl.Series):
        return value
    strings = value.values
    if strings.dtype == pl.String and (
        strings.equals(value.names) or all(map(_is_file, strings.fill_null("")))
    ):
        return value
    return texts(value.names, strings, pl.DataFrame())


def _is_file(text: str) -> bool:
    try:
        return bool(text.strip(". ")) and Path(text).expanduser().exists()
    except (OSError, RuntimeError):
        return False


def arguments(command: str, given: dict[str, Any]) -> dict[str, Any]:
    """The values for a command, by name."""
    declared = parameters(load(command))
    if command == "import":
        given = given | {"paths": _named_texts(given["paths"])}
    values = {p.name: _fitted(p, given.get(p.name)) for p in declared}
    for documents in given.values():
        if isinstance(documents, Documents):
            if documents.command != command:
                raise UsageError(f"Import this object with {function_name(documents.command)}.")
            values |= {key: values[key] or value for key, value in documents.options.items()}
    return values
