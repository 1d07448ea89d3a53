"""The R package's sources, and its installation."""

import os
import re
import subprocess
import sys

import pytest

from corpdb.commands import COMMANDS
from corpdb.errors import CorpdbError
from corpdb.rbridge.generate import generated, left_over
from corpdb.rbridge.install import install_package, program
from corpdb.resources import shipped
from tests.rbridge.support import r_environment


def test_generated_files_are_current():
    wanted = generated()
    stale = [p.name for p, text in wanted.items() if not p.exists() or p.read_text("utf-8") != text]
    assert not stale + left_over(wanted), "Run: python -m corpdb.rbridge.generate"


def test_a_new_command_makes_them_stale(monkeypatch):
    monkeypatch.setitem(COMMANDS, "novelty", COMMANDS["info"])
    monkeypatch.setattr("corpdb.rbridge.generate.example", lambda name: "")
    assert "cdb_novelty <- function(db)" in generated()[shipped("r") / "R/commands.R"]


def test_r_cmd_check(rscript, tmp_path):
    """It runs the help pages' examples and the testthat tests."""
    environment = r_environment() | {
        "CORPDB_PYTHON": sys.executable,
        # With no repository to ask about dependency cycles, the check stays off the network.
        "R_PROFILE_USER": str(tmp_path / "profile.R"),
    }
    (tmp_path / "src/contrib").mkdir(parents=True)
    (tmp_path / "src/contrib/PACKAGES").touch()
    (tmp_path / "profile.R").write_text(f"options(repos = c(CRAN = '{tmp_path.as_uri()}'))\n")

    def r_cmd(*words):
        command = [program("R"), "CMD", *words]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        return done.stdout + done.stderr

    r_cmd("build", shipped("r"))
    log = r_cmd("check", "--no-manual", *tmp_path.glob("corpdb_*.tar.gz"))
    failures = "".join(path.read_text() for path in tmp_path.glob("*/tests/*.fail"))
    assert re.search(r"(?m)^Status: OK$", log), log + failures


def test_it_installs_for_the_user_and_then_needs_no_set_up(rscript, tmp_path):
    environment = r_environment() | {"R_LIBS_USER": str(tmp_path / "new/library")}
    subprocess.run([sys.executable, "-m", "corpdb", "install-r"], env=environment, check=True)
    assert (tmp_path / "new/library/corpdb").is_dir()
    (tmp_path / "polars.py").write_text("raise SystemExit('a file in the working directory ran')")
    done = subprocess.run(
        [rscript, "-e", "cat(corpdb::cdb_p_squared(c(0, 0)))"],
        cwd=tmp_path,
        env=environment | {"PATH": os.defpath},
        capture_output=True,
        text=True,
    )
    assert done.stdout == "0.5", done.stderr


def test_a_library_that_cannot_be_made_is_named(rscript, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(CorpdbError, match=r"cannot write to .*file/library"):
        install_package(tmp_path / "file/library")


def test_without_r_it_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("R_HOME", raising=False)
    with pytest.raises(CorpdbError, match="r-base-core"):
        install_package(tmp_path)
