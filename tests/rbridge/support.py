"""Fixtures for the tests that run R."""

import os
import subprocess
import sys
from importlib.util import find_spec

import pytest


def r_environment(library=None):
    """The environment for R or rpy2, with nothing that would name another corpdb."""
    kept = {name: value for name, value in os.environ.items() if name != "CORPDB_PYTHON"}
    return kept | {"RPY2_CFFI_MODE": "ABI"} | ({"R_LIBS": str(library)} if library else {})


@pytest.fixture(scope="session")
def r_library(rscript, tmp_path_factory):
    """An R library that holds the package, as `corpdb install-r` leaves it."""
    library = tmp_path_factory.mktemp("r") / "my library"
    subprocess.run([sys.executable, "-m", "corpdb", "install-r", "--library", library], check=True)
    return library


@pytest.fixture(scope="session")
def rpy2(rscript):
    if find_spec("rpy2") is None:
        pytest.skip("rpy2 is not installed")
