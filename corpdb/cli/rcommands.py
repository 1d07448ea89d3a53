"""The commands that serve R. They return an exit status, not a table."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

from corpdb.options import About


def r(
    script: Annotated[Path, About("An R script.")],
    args: Annotated[Sequence[str], About("The script's own arguments.", cli=list[str])] = (),
) -> int:
    """Run an R script in this process, with the cdb_* functions.

    It needs R and rpy2.

    Example:
        corpdb r analysis.R
    """
    from corpdb.rbridge.embedded import run_script

    return run_script(script, list(args))


def install_r(
    *,
    library: Annotated[
        Path | None, About("The R library to use. Default: your own.", "DIR")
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


R_COMMANDS: dict[str, Callable[..., int | None]] = {
    "r": r,
    "install-r": install_r,
    "r-worker": r_worker,
}
HIDDEN = {"r-worker"}
