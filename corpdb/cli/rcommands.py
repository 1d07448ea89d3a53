"""The commands that serve R. They return no table."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

NAMES = ("r", "install-r", "r-worker")


def r(
    script: Annotated[Path, typer.Argument(metavar="SCRIPT", help="An R script.")],
    args: Annotated[
        list[str] | None, typer.Argument(metavar="[ARGS]...", help="The script's arguments.")
    ] = None,
) -> None:
    """Run an R script in this process, with the cdb_* functions defined.

    It needs R and rpy2.

    Example:
        corpdb r analysis.R demo.duckdb
    """
    from corpdb.rbridge.embedded import run_script

    raise typer.Exit(run_script(script, args or []))


def install_r(
    library: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The R library to install into. Default: your own."),
    ] = None,
) -> None:
    """Install the corpdb package for R.

    Example:
        corpdb install-r
    """
    from corpdb.rbridge.install import install_package

    install_package(library)


def r_worker() -> None:
    """Answer the R package's calls on standard input and output."""
    from corpdb.rbridge.worker import serve

    serve()


def add(app: typer.Typer, help_text: Callable[[Callable[..., Any]], str]) -> None:
    """Add the commands to a program. Whatever follows a script's name goes to the script."""
    app.command(help=help_text(r), context_settings={"allow_interspersed_args": False})(r)
    app.command(help=help_text(install_r))(install_r)
    app.command(hidden=True)(r_worker)
