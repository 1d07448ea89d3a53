"""rpy2. R can start only once in a process, so each test has its own."""

import signal
import subprocess
import sys

import pytest

from tests.rbridge.support import r_environment, rpy2  # noqa: F401

pytestmark = pytest.mark.usefixtures("rpy2")


@pytest.fixture
def python(tmp_path):
    def run(*words):
        return subprocess.run(
            [sys.executable, *words],
            cwd=tmp_path,
            env=r_environment(),
            capture_output=True,
            text=True,
            timeout=60,
        )

    return run


@pytest.fixture
def script(python, tmp_path):
    def run(code, *args):
        (tmp_path / "скрипт.R").write_text(code, "utf-8")
        return python("-m", "corpdb", "r", "скрипт.R", *args)

    return run


def test_a_script_runs_as_under_rscript_but_in_this_process(script):
    done = script(
        """
        library(corpdb)
        writeLines(commandArgs(trailingOnly = TRUE))
        corpdb::cdb_p_squared(c(0, 0))
        c(interactive(), "processx" %in% loadedNamespaces())
        message("a message"); warning("a warning")
        tryCatch(cdb_open("absent.duckdb"), corpdb_data_error = function(error) cat("caught\\n"))
        quit(status = 3)
        cat("after the end")
        """,
        "é x",
        "--slave",
    )
    assert done.stdout == "é x\n--slave\n[1] 0.5\n[1] FALSE FALSE\ncaught\n", done.stderr
    assert "a message" in done.stderr
    assert "a warning" in done.stderr
    assert done.returncode == 3


def test_an_error_ends_a_script_and_its_figures_are_finished(script, tmp_path):
    done = script("plot(1); cat('before'); cdb_open('absent.duckdb'); cat('after')")
    assert (done.returncode, done.stdout) == (1, "before")
    assert done.stderr.startswith("Error: ")
    assert "no such database" in done.stderr
    assert "Traceback" not in done.stderr
    assert (tmp_path / "Rplots.pdf").read_bytes().endswith(b"%%EOF\n")


@pytest.mark.parametrize(
    "work", ["repeat {}", "cdb_sql(corpus, 'select sum(hash(range)) from range(1000000000000000)')"]
)
def test_an_interrupt_ends_a_script_quietly(script, work):
    done = script(
        "corpus <- cdb_open('new.duckdb', create = TRUE)\n"
        "warm <- cdb_sql(corpus, 'select 1')\n"
        f"system(paste('(sleep 0.5; kill -{signal.SIGINT:d}', Sys.getpid(), ')'), wait = FALSE)\n"
        f"try({work})\ncat('after')"
    )
    assert (done.returncode, done.stdout, done.stderr.strip()) == (130, "", "")


def test_a_missing_script_or_rpy2_is_explained(python, tmp_path):
    assert "no such script" in python("-m", "corpdb", "r", "absent.R").stderr
    (tmp_path / "a.R").touch()
    (tmp_path / "rpy2.py").write_text("raise ImportError('none here')")
    done = python("-m", "corpdb", "r", "a.R")
    assert done.returncode == 1
    assert "pip install rpy2" in done.stderr


BINDINGS = """
import polars as pl, pytest
from IPython.core.interactiveshell import InteractiveShell
from rpy2 import robjects
from rpy2.robjects import r

import corpdb
from corpdb.rbridge import from_r, to_r

given = r('''data.frame(
  id = 1:4, genre = factor(c("NA", "NA", "\\\\u8336", NA)),
  hits = c(3e9, 1e9, 2e9, 0), size = c(9e9, 8e9, 7e9, 5e9)
)''')
corpus = corpdb.open("counts.duckdb", create=True)
corpus.import_counts(from_r(given), text="id", size="size", features="hits")
counts = corpus.counts("hits")
frame = to_r(counts)
assert isinstance(frame, robjects.DataFrame)
assert list(frame.rx2("hits")) == [3e9, 1e9, 2e9, 0]
assert list(r["is.na"](frame.rx2("genre"))) == [False, False, False, True]
assert from_r(frame).rows() == counts.table.rows()
assert from_r(to_r(counts.to_pandas())).rows() == counts.table.rows()
for wrong in (r("1:3"), r("mean"), 3):
    with pytest.raises(corpdb.UsageError):
        from_r(wrong)

ratio = r('''function(x) {
  coef(survey::svyratio(~hits, ~size, survey::svydesign(~unit, weights = ~1, data = x)))
}''')
assert ratio(frame)[0] == pytest.approx(6 / 29)

shell = InteractiveShell.instance()
shell.user_ns.update(corpus=corpus, counts=counts)
shell.run_line_magic("load_ext", "corpdb.rbridge")
cell = "total <- sum(counts$hits); rates <- cdb_rate(corpus, 'hits', by = 'genre')"
shell.run_cell_magic("R", "-i corpus -i counts -o total -o rates", cell)
assert list(shell.user_ns["total"]) == [6e9]
assert list(shell.user_ns["rates"]["hits"]) == corpus.rate("hits", by="genre")["hits"].to_list()
"""


def test_frames_go_both_ways_and_into_a_notebook(python, monkeypatch, tmp_path):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    done = python("-c", BINDINGS)
    assert done.returncode == 0, done.stdout + done.stderr
