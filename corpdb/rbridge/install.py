"""Install the R package from the sources that corpdb ships."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from corpdb.errors import CorpdbError
from corpdb.resources import shipped

_PREPARE = """
folder <- commandArgs(TRUE)[1]
if (is.na(folder)) folder <- strsplit(Sys.getenv("R_LIBS_USER"), .Platform$path.sep)[[1]][1]
if (folder %in% c(NA, "NULL")) folder <- .libPaths()[1]
dir.create(folder, recursive = TRUE, showWarnings = FALSE)
if (file.access(folder, 2) != 0) stop("R cannot write to ", folder, ". Name another --library.")
.libPaths(c(folder, .libPaths()))
if (!requireNamespace("processx", quietly = TRUE)) {
  repos <- getOption("repos")
  repos[repos == "@CRAN@"] <- "https://cloud.r-project.org"
  try(install.packages("processx", folder, repos, quiet = TRUE))
  if (!requireNamespace("processx", quietly = TRUE)) stop(
    "It needs the R package processx, which could not be fetched. Install that first: ",
    "install.packages('processx') in R, or apt install r-cran-processx."
  )
}
cat("\\n", normalizePath(folder), sep = "")
"""


def program(name: str) -> str:
    """The path of `R` or `Rscript`."""
    home = os.environ.get("R_HOME")
    found = (home and shutil.which(name, path=Path(home, "bin"))) or shutil.which(name)
    if not found:
        raise CorpdbError(
            "R was not found. Install it (apt install r-base-core, or from r-project.org), and put "
            "it on the PATH or set R_HOME."
        )
    return found


def _run(name: str, *args: str | Path) -> str:
    done = subprocess.run(
        [program(name), *args], stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    if done.returncode:
        told = done.stderr.decode(errors="replace").replace("Execution halted", "").strip()
        raise CorpdbError(f"The R package was not installed. R says:\n{told}")
    return os.fsdecode(done.stdout)


def build_into(library: Path, *, embedded: bool = False) -> None:
    """Install a copy that knows this Python. An `embedded` one needs no processx and no help."""
    with tempfile.TemporaryDirectory(prefix="corpdb-") as folder:
        source = shutil.copytree(
            shipped("r"), Path(folder, "corpdb"), copy_function=shutil.copyfile
        )
        for made in (source, *source.glob("**/")):
            made.chmod(0o700)
        (source / "inst").mkdir(exist_ok=True)
        (source / "inst/python").write_bytes(os.fsencode(sys.executable) + b"\n")
        options = []
        if embedded:
            about = source / "DESCRIPTION"
            about.write_bytes(re.sub(rb", processx.*", b"", about.read_bytes()))
            options = ["--no-docs", "--no-byte-compile", "--no-test-load", "--no-staged-install"]
        _run("R", "CMD", "INSTALL", *options, "-l", library, source)


def install_package(library: Path | None) -> None:
    """Install the package into `library`, or into the user's own R library."""
    given = [] if library is None else [library.expanduser().absolute()]
    with tempfile.TemporaryDirectory(prefix="corpdb-") as folder:
        script = Path(folder, "prepare.R")
        script.write_text(_PREPARE)
        target = Path(_run("Rscript", script, *given).splitlines()[-1])
    build_into(target)
    load = "library(corpdb)" if library is None else f"library(corpdb, lib.loc = {str(target)!r})"
    print(f"Installed the R package in {target}. In R: {load}", file=sys.stderr)
