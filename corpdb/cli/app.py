"""Typer commands, made from the signatures and docstrings of the analyses."""

import inspect
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer

from corpdb.cli.calling import call, command_line_parameters
from corpdb.cli.rcommands import HIDDEN, R_COMMANDS
from corpdb.commands import COMMANDS, load
from corpdb.errors import UsageError
from corpdb.options import Parameter, parameters
from corpdb.version import __version__

# With a default, --help too gets by without Typer's validators: see `_converter`.
CONTEXT = {"help_option_names": ["-h", "--help"], "default_map": {"help": False}}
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
        name = (parameter.about.metavar or parameter.name.upper()).strip("[].")
        return f"{name}..." if get_origin(kind) is list else name
    usual = {int: "N", float: "NUMBER", Path: "FILE", bool: ""}.get(kind, "TEXT")
    return parameter.about.metavar or ("NAME" if parameter.choices else usual)


def usage(parameter: Parameter) -> str:
    """An argument as a usage line shows it."""
    required = parameter.default is inspect.Parameter.empty
    return metavar(parameter) if required else f"[{metavar(parameter)}]"


def explanation(parameter: Parameter) -> str:
    """A parameter's help, with its choices and its default."""
    parts, default = [parameter.about.help], parameter.default
    if parameter.choices:
        parts.append(f"One of: {', '.join(parameter.choices)}.")
    if type(default) in (int, float, str) and default != "" and "Default:" not in parts[0]:
        parts.append(f"Default: {default}.")
    return " ".join(parts)


def _for_typer(parameter: Parameter) -> inspect.Parameter:
    kind = value_type(parameter)
    if parameter.positional:
        about = typer.Argument(metavar=metavar(parameter))
    else:
        name, text = flag(parameter), explanation(parameter)
        if parameter.default is True:
            name = f"--{name.removeprefix('--no-')}/{name}"
        about = typer.Option(
            name, metavar=metavar(parameter) or None, help=text, show_default=False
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


def description(function: Callable[..., Any]) -> tuple[str, list[str]]:
    """A docstring's text, and the lines of its example."""
    text, _, example = inspect.cleandoc(function.__doc__ or "").partition("Example:")
    return text.strip(), textwrap.dedent(example).strip().splitlines()


def help_text(function: Callable[..., Any]) -> str:
    """A docstring, with its example marked so that it is not rewrapped."""
    text, example = description(function)
    lines = [f"  {line}" for line in example]
    return "\n".join([text, "", "\b", "Example:", *lines]) if lines else text


def declaration(name: str) -> tuple[Callable[..., Any], list[Parameter]]:
    """The function behind any command, and the parameters of its command line."""
    if name in R_COMMANDS:
        return R_COMMANDS[name], parameters(R_COMMANDS[name])
    return load(name), command_line_parameters(name)


def _add(app: typer.Typer, name: str) -> None:
    function, declared = declaration(name)

    def command(**values: Any) -> None:
        given = {key: value for key, value in values.items() if value is not None}
        if name in R_COMMANDS:
            raise typer.Exit(function(**given) or 0)
        call(name, given)

    signature = [_for_typer(parameter) for parameter in declared]
    command.__signature__ = inspect.Signature(signature)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in signature}
    app.command(
        name.split()[-1],
        help=help_text(function),
        short_help=description(function)[0].splitlines()[0],
        hidden=name in HIDDEN,
        # Whatever follows the name of an R script goes to the script.
        context_settings=CONTEXT | {"allow_interspersed_args": name != "r"},
    )(command)


def _adjust(parsed: Any, parameter: Parameter) -> None:
    """Give one of Typer's parameters our conversion, and help without Python's type names."""
    parsed.process_value = _converter(parameter, parsed.process_value)
    if parameter.positional:
        parsed.get_usage_pieces = lambda context: [usage(parameter)]
        parsed.get_help_record = lambda context: (metavar(parameter), explanation(parameter))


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
    names = [*COMMANDS, *R_COMMANDS]
    named = [name for name in names if name.split() == list(args[: name.count(" ") + 1])]
    settings: dict[str, Any] = {
        "rich_markup_mode": None,
        "no_args_is_help": True,
        "context_settings": CONTEXT,
    }
    app = typer.Typer(
        help=HELP,
        callback=None if named else _root,
        add_completion=not named,
        **settings,
    )
    groups = {group: typer.Typer(help=text, **settings) for group, text in GROUPS.items()}
    for name in named or names:
        _add(groups.get(name.split()[0], app), name)
    for group, commands in groups.items():
        app.add_typer(commands, name=group)
    program: Any = typer.main.get_command(app)
    for name in named or names:
        command = program
        for word in name.split():
            command = command.commands[word]
        for parsed, parameter in zip(command.params, declaration(name)[1], strict=True):
            _adjust(parsed, parameter)
    return program
