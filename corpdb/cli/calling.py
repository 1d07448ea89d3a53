"""Call a command, and send its result where the options say."""

import io
import os
import shutil
import sys
from contextlib import ExitStack
from dataclasses import replace
from inspect import Parameter as Declared
from pathlib import Path
from typing import Annotated, Any, Literal

import corpdb
from corpdb.commands import CREATING, load, takes_database
from corpdb.errors import UsageError
from corpdb.options import About, Parameter, parameters
from corpdb.output import files, terminal
from corpdb.output.formats import BINARY, Format, format_for, write_frame
from corpdb.output.plots import PLOTS, check_plot
from corpdb.output.text import printable
from corpdb.resources import DEFAULT_MEMORY
from corpdb.result import Result
from corpdb.store.database import Database

NOT_SAVED = {*CREATING, "annotate", "remove", "export", "save-feature", "meta store", "report"}
"""The commands whose table only says what they did."""
MOST_ROWS_SHOWN = 5000
"""A longer table is cut in the terminal even if its command has no --top."""
DATABASE = Parameter("db", Path, About("The corpus database.", "DB"), True, Declared.empty)


def shared_options(
    *,
    format: Annotated[
        Format | None, About("Default: by the suffix of --output, or else table.")
    ] = None,
    output: Annotated[Path | None, About("Write the whole table to this file.")] = None,
    plot: Annotated[Path | None, About("Draw a figure: a .png, .svg or .pdf file.")] = None,
    plot_kind: Annotated[str | None, About("Which figure to draw; by default the first.")] = None,
    save: Annotated[
        str | None, About("Store the result in the database as this table.", "TABLE")
    ] = None,
    memory: Annotated[
        str | None, About(f"The memory to work within. Default: {DEFAULT_MEMORY}.", "SIZE")
    ] = None,
    threads: Annotated[
        int | None, About("The most threads to use. Default: one per core, up to 8.", least=1)
    ] = None,
) -> None:
    """The options that the command line adds to a command."""


def added_options(name: str) -> list[Parameter]:
    """The shared options that make sense for a command, and that it does not declare itself."""
    function = load(name)
    own, kinds = {p.name for p in parameters(function)}, PLOTS.get(function.__name__, {})
    on_database = takes_database(function)
    sensible = {
        "format": "output" not in own,
        "output": True,
        "plot": bool(kinds),
        "plot_kind": len(kinds) > 1,
        "save": on_database and name not in NOT_SAVED,
        "memory": on_database,
        "threads": on_database,
    }
    choices: Any = Literal
    return [
        replace(option, type=choices[tuple(kinds)]) if option.name == "plot_kind" else option
        for option in parameters(shared_options)
        if sensible[option.name] and option.name not in own
    ]


def command_line_parameters(name: str) -> list[Parameter]:
    """All arguments and options of a command. `--top` has no default: the output decides."""
    function = load(name)
    own = [
        replace(p, default=None, about=replace(p.about, help=f"{p.about.help} {_TOP}"))
        if p.name == "top" and p.default == 0
        else p
        for p in parameters(function)
    ]
    return [*([DATABASE] if takes_database(function) else []), *own, *added_options(name)]


_TOP = f"Default: {terminal.ROWS} in the terminal table, otherwise all."


def _check_outputs(name: str, values: dict[str, Any], shared: dict[str, Any]) -> str:
    """Refuse wrong output options before any work is done. Return the format."""
    function, output, plot = load(name), shared.get("output"), shared.get("plot")
    format = format_for(output or Path(), shared.get("format"))
    if format in BINARY and output is None and sys.stdout.isatty():
        raise UsageError(f"{format} cannot be shown in a terminal. Add --output FILE.")
    if plot:
        check_plot(function.__name__, plot, shared.get("plot_kind"))
    elif "plot_kind" in shared:
        raise UsageError("--plot-kind needs --plot FILE.")
    if plot and output and plot.resolve() == output.resolve():
        raise UsageError(f"--plot and --output both name {plot}. Give each its own file.")
    inputs = files.input_paths([DATABASE, *parameters(function)], values)
    for target in filter(None, (output, plot)):
        files.check_target(target, inputs)
    return format


def _room() -> int:
    return max(40, shutil.get_terminal_size((terminal.WIDTH, 0)).columns)


def _show(result: Result, format: str) -> None:
    if format == "table":
        text = terminal.table_text(result, _room())
        sys.stdout.write(f"{text}\n" if text else "")
    elif sys.stdout.isatty():
        buffer = io.BytesIO()
        write_frame(result.table, buffer, format)
        sys.stdout.write(printable(buffer.getvalue().decode(), keep="\n\t"))
    else:
        write_frame(result.table, sys.stdout.buffer, format)
    sys.stdout.flush()


def call(name: str, values: dict[str, Any]) -> None:
    """Run a command with the values that its command line gave."""
    function, added = load(name), added_options(name)
    shared = {option.name: values.pop(option.name) for option in added if option.name in values}
    for option in added:
        option.check(shared.get(option.name))
    if shared.get("output") == Path("-"):
        del shared["output"]
    format = _check_outputs(name, values, shared)
    cut = format == "table" and "output" not in shared and "top" not in values
    has_top = any(parameter.name == "top" for parameter in parameters(function))
    if cut and has_top and not shared.keys() & {"plot", "save"}:
        values["top"] = terminal.ROWS
    with ExitStack() as stack:
        if takes_database(function):
            resources = {key: shared.get(key) for key in ("memory", "threads")}
            # A `Corpus` loads every analysis, which only --save is worth.
            opener = corpdb.Corpus if "save" in shared else Database
            corpus = opener(values["db"], create=name in CREATING, **resources)
            values["db"] = stack.enter_context(corpus)
        result = function(**values)
        if "save" in shared:
            values["db"].save(result, shared["save"])
    if "plot" in shared:
        result.plot(shared["plot"], shared.get("plot_kind"))
    notes = list(result.notes)
    try:
        if "output" in shared:
            result.write(shared["output"], format)
        else:
            cut &= has_top or len(result) > MOST_ROWS_SHOWN
            shown = terminal.first_rows(result) if cut else result
            if cut and (note := terminal.cut_note(shown)):
                notes.insert(0, f"{note} {'--top 0 shows' if has_top else '--output gives'} all.")
            _show(shown, format)
        for note in notes:
            print(
                terminal.note_text(note, _room() if sys.stderr.isatty() else None), file=sys.stderr
            )
    except BrokenPipeError:
        # The reader has seen enough. Python would complain again as it flushes at exit.
        for stream in (sys.stdout, sys.stderr):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
