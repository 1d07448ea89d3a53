"""Typer commands, made from the signatures and docstrings of the analyses."""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer

from corpdb.cli import rcommands
from corpdb.cli.calling import call, command_line_parameters
from corpdb.commands import COMMANDS, load
from corpdb.errors import UsageError
from corpdb.options import Parameter
from corpdb.version import __version__

GROUPS = {"meta": "Pool studies, and reason over their intervals."}
HELP = """Corpus statistics that allow for sampling by text.

Start with `corpdb demo`. `corpdb COMMAND --help` shows a command's options and an example."""


def value_type(parameter: Parameter) -> Any:
    """A parameter's type on the command line, without `None`."""
    kind = parameter.about.cli or parameter.type
    if get_origin(kind) in (Union, UnionType):
        kinds = [each for each in get_args(kind) if each is not NoneType]
        return kinds[0] if len(kinds) == 1 else str
    return kind


def flag(parameter: Parameter) -> str:
    """An option as it is typed."""
    name = parameter.name.replace("_", "-")
    return f"--no-{name}" if parameter.default is True else f"--{name}"


def metavar(parameter: Parameter) -> str:
    """The word that stands for a parameter's value."""
    kind = value_type(parameter)
    if parameter.positional:
        name = (parameter.about.metavar or parameter.name.upper()).removesuffix("...")
        return f"{name}..." if get_origin(kind) is list else name
    usual = {int: "N", float: "NUMBER", Path: "FILE", bool: ""}.get(kind, "TEXT")
    return parameter.about.metavar or ("NAME" if parameter.choices else usual)


def _for_typer(parameter: Parameter) -> inspect.Parameter:
    kind, required = value_type(parameter), parameter.default is inspect.Parameter.empty
    text = parameter.about.help
    if parameter.choices:
        text += f" One of: {', '.join(parameter.choices)}."
    shown = not required and kind is not bool and parameter.default not in (None, (), "")
    if parameter.positional:
        about = typer.Argument(metavar=metavar(parameter), help=text, show_default=shown)
    else:
        name = flag(parameter)
        if parameter.default is True:
            name = f"--{name.removeprefix('--no-')}/{name}"
        about = typer.Option(
            name, metavar=metavar(parameter) or None, help=text, show_default=shown
        )
    optional = parameter.default is None or parameter.default == ()
    return inspect.Parameter(
        parameter.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None if optional else parameter.default,
        annotation=Annotated[kind | None if optional else kind, about],
    )


def _converter(parameter: Parameter, typers: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    """Convert a value without Typer's validators, whose import takes a sixth of a short run."""
    kind = value_type(parameter)

    def convert(context: Any, value: Any) -> Any:
        if value is None or value == ():
            required = parameter.default is inspect.Parameter.empty
            return typers(context, value) if required else None
        if get_origin(kind) is list:
            return [get_args(kind)[0](item) for item in value]
        try:
            return value if get_origin(kind) is Literal else kind(value)
        except ValueError:
            if context.resilient_parsing:
                return None
            wanted = "a whole number" if kind is int else "a number"
            raise UsageError(f"{flag(parameter)} must be {wanted}, not {value!r}.") from None

    return convert


def help_text(function: Callable[..., Any]) -> str:
    """A docstring, with its example marked so that it is not rewrapped."""
    text, _, example = inspect.cleandoc(function.__doc__ or "").partition("Example:")
    lines = [f"  {line.strip()}" for line in example.splitlines() if line.strip()]
    return "\n".join([text.strip(), "", "\b", "Example:", *lines]) if lines else text


def _add(app: typer.Typer, name: str) -> list[Parameter]:
    function = load(name)
    declared = command_line_parameters(name)

    def command(**values: Any) -> None:
        call(name, {key: value for key, value in values.items() if value is not None})

    signature = [_for_typer(parameter) for parameter in declared]
    command.__signature__ = inspect.Signature(signature)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in signature}
    text = help_text(function)
    app.command(name.split()[-1], help=text, short_help=text.splitlines()[0])(command)
    return declared


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"corpdb {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """Its one option acts as it is parsed."""


def build(args: Sequence[str]) -> Any:
    """The program. If `args` name a command, no other is loaded."""
    named = [name for name in COMMANDS if name.split() == list(args[: name.count(" ") + 1])]
    alone = bool(named) or (bool(args) and args[0] in (*rcommands.NAMES, "--version"))
    settings: dict[str, Any] = {"rich_markup_mode": None, "no_args_is_help": True}
    app = typer.Typer(
        help=HELP,
        callback=_root,
        add_completion=not alone,
        context_settings={"help_option_names": ["-h", "--help"]},
        **settings,
    )
    groups = {group: typer.Typer(help=text, **settings) for group, text in GROUPS.items()}
    declared = {
        name: _add(groups.get(name.split()[0], app), name)
        for name in (named if alone else COMMANDS)
    }
    for group, commands in groups.items():
        app.add_typer(commands, name=group)
    if not named:
        rcommands.add(app, help_text)
    program: Any = typer.main.get_command(app)
    for name, parameters in declared.items():
        command = program
        for word in name.split():
            command = command.commands[word]
        for parsed, parameter in zip(command.params, parameters, strict=True):
            parsed.process_value = _converter(parameter, parsed.process_value)
    return program
