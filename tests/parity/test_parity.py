"""Python, the command line, Rscript and rpy2 give the same tables."""

import json
import shutil
import subprocess
import sys
from contextlib import chdir
from datetime import date
from math import inf

import polars as pl
import pytest

import corpdb
from corpdb.cli import run
from corpdb.commands import COMMANDS, CREATING, load, takes_database
from corpdb.rbridge.arguments import function_name
from tests.parity.cases import BIG, CASES, write_inputs
from tests.rbridge.support import r_environment, r_library, rpy2  # noqa: F401

# The tables leave R through jsonlite, so that a fault in corpdb's own encoding cannot cancel out.
KEEP = """
library(corpdb)
keep <- function(x, number) {
  stopifnot(is.data.frame(x))
  cells <- function(column) lapply(column, function(cell) {
    jsonlite::unbox(if (is.infinite(cell)) as.character(cell) else cell)
  })
  parts <- list(table = lapply(x, function(column) {
    if (any(is.infinite(column))) cells(column) else column
  }), notes = attr(x, "notes"))
  text <- jsonlite::toJSON(parts, digits = NA, na = "null")
  writeLines(text, paste0(number, ".json"), useBytes = TRUE)
}
"""


@pytest.fixture(scope="module")
def new_folder(tmp_path_factory, addresses):
    def make():
        folder = tmp_path_factory.mktemp("parity")
        write_inputs(folder)
        addresses.close()
        shutil.copy(addresses.path, folder / "demo.duckdb")
        return folder

    return make


@pytest.fixture(scope="module")
def in_python(new_folder):
    """The folder, and each case's result."""
    folder, results = new_folder(), []
    with chdir(folder):
        for command, arguments, options in CASES:
            function = load(command)
            if takes_database(function):
                with corpdb.open(arguments[0], create=command in CREATING) as corpus:
                    results.append(getattr(corpus, function.__name__)(*arguments[1:], **options))
            else:
                results.append(function(*arguments, **options))
    return folder, results


def comparable(value):
    """A value as JSON has it. That has no infinity, so R writes "Inf"."""
    if isinstance(value, date):
        return str(value)
    return {inf: "Inf", -inf: "-Inf"}.get(value, value)


def assert_equal(columns, table, case):
    assert list(columns) == table.columns, case
    for name, values in columns.items():
        wanted = [
            pytest.approx(value, rel=1e-12, abs=0) if isinstance(value, float) else value
            for value in map(comparable, table[name])
        ]
        assert list(map(comparable, values)) == wanted, (case, name)


def assert_same_files(folder, original):
    for _, _, options in CASES:
        if name := options.get("output"):
            ours, theirs = (
                (f / name).read_text("utf-8").replace(f"{f}/", "") for f in (folder, original)
            )
            assert ours == theirs, name


def test_every_command_has_a_case():
    assert {command for command, _, _ in CASES} == set(COMMANDS)


def test_the_cases_hold_the_hard_values(in_python):
    tables = [result.table for result in in_python[1]]
    values = {value for table in tables for column in table for value in column}
    assert {None, "", "NA", "null", "война", "茶", date(2001, 2, 1), -(2**31)} <= values
    assert any(type(value) is int and value > BIG for value in values)
    assert sum(table.is_empty() for table in tables) == 3


def command_line(command, arguments, options):
    words = command.split()
    for argument in arguments:
        words += argument if isinstance(argument, list) else [argument]
    for name, value in options.items():
        words.append("--" + name.replace("_", "-"))
        if value is not True:
            words.append(",".join(value) if isinstance(value, list) else str(value))
    return words


def test_command_line(in_python, new_folder):
    folder = new_folder()
    with chdir(folder):
        for case, result in zip(CASES, in_python[1], strict=True):
            own_file = "output" in case[2]
            assert run(command_line(*case) + ["--output", "table.parquet"] * (not own_file)) == 0
            if not own_file:
                table = pl.read_parquet("table.parquet")
                assert_equal(table.to_dict(as_series=False), result.table, case)
    assert_same_files(folder, in_python[0])


def r_value(value):
    if isinstance(value, list):
        return f"c({', '.join(map(r_value, value))})"
    return "TRUE" if value is True else json.dumps(value, ensure_ascii=False)


def r_call(command, arguments, options):
    given = list(map(r_value, arguments))
    if takes_database(load(command)):
        given[0] = f"cdb_open({given[0]}, create = {str(command in CREATING).upper()})"
    given += [f"{name} = {r_value(value)}" for name, value in options.items()]
    return f"{function_name(command)}({', '.join(given)})"


@pytest.mark.parametrize(
    ("route", "locale"), [("Rscript", "C.UTF-8"), ("Rscript", "C"), ("rpy2", "C")]
)
def test_r(route, locale, in_python, new_folder, request):
    folder = new_folder()
    calls = [f"keep({r_call(*case)}, {number})" for number, case in enumerate(CASES)]
    (folder / "cases.R").write_text("\n".join([KEEP, *calls, ""]), "utf-8")
    if route == "rpy2":
        request.getfixturevalue("rpy2")
        program, environment = [sys.executable, "-m", "corpdb", "r"], r_environment()
    else:
        program = [request.getfixturevalue("rscript")]
        environment = r_environment(request.getfixturevalue("r_library"))
    subprocess.run(
        [*program, "cases.R"], cwd=folder, env=environment | {"LC_ALL": locale}, check=True
    )
    for number, (case, result) in enumerate(zip(CASES, in_python[1], strict=True)):
        found = json.loads((folder / f"{number}.json").read_text("utf-8"))
        assert_equal(found["table"], result.table, case)
        assert [note.replace(f"{folder}/", "") for note in found["notes"]] == result.notes, case
    assert_same_files(folder, in_python[0])
