import json
import os
import pty
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

import corpdb
from corpdb.cli import run
from corpdb.cli.calling import added_options
from corpdb.commands import COMMANDS
from tests.output.awkward import awkward_corpus

PROGRAM = [sys.executable, "-m", "corpdb"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with awkward_corpus(tmp_path_factory.mktemp("cli")) as corpus:
        return corpus.path


@pytest.fixture(autouse=True)
def folder(original, tmp_path, monkeypatch):
    shutil.copy(original, tmp_path / "c.duckdb")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")


@pytest.fixture
def cli(capfd):
    """Runs a command line, and gives its exit status, standard output and standard error."""

    def call(line, *more):
        return run([*line.split(), *more]), *capfd.readouterr()

    return call


def test_the_command_line_gives_what_python_gives(cli):
    status, out, err = cli("rate c.duckdb cat absent --by genre --level 0.9 --invert --format json")
    with corpdb.open("c.duckdb") as corpus:
        expected = corpus.rate(["cat"], by="genre", level=0.9, invert=True).rows()
    assert (status, err) == (0, "No hits for 'absent'.\n")
    assert json.loads(out)[: len(expected)] == expected


def test_only_the_terminal_table_is_cut(cli):
    with corpdb.open("c.duckdb") as corpus:
        rows = len(corpus.kwic("cat"))
    _, out, err = cli("kwic c.duckdb cat")
    assert (out.count(" cat "), err) == (50, f"Showing 50 of {rows} rows. --top 0 shows all.\n")
    assert cli("kwic c.duckdb cat --top 0")[1].count(" cat ") == rows
    assert len(json.loads(cli("kwic c.duckdb cat --format json")[1])) == rows
    assert len(json.loads(cli("kwic c.duckdb cat --format json --top 3")[1])) == 3
    assert cli("kwic c.duckdb cat --output all.txt") == (0, "", "")
    assert Path("all.txt").read_text("utf-8").count(" cat ") == rows
    assert cli("kwic c.duckdb cat --save kept")[1].count(" cat ") == 50
    assert cli("sql c.duckdb --format csv", "select count(*) n from kept")[1] == f"n\n{rows}\n"


def test_a_huge_table_is_cut_even_without_top(cli):
    _, out, err = cli("export c.duckdb")
    assert len(out.splitlines()) == 52 and "--output gives all" in err


def test_a_plot_is_drawn_beside_the_table(cli):
    status, out, _ = cli("rate c.duckdb cat --plot a.svg --plot-kind distribution")
    assert status == 0 and "subcorpus" in out
    assert "Predicted by chance alone" in Path("a.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("rat c.duckdb cat", 2, "Did you mean 'rate'"),
        ("rate c.duckdb", 2, "Missing argument"),
        ("trend c.duckdb cat", 2, "Missing option '--over'"),
        ("rate c.duckdb cat --level high", 2, "--level must be a number, not 'high'"),
        ("freq c.duckdb --top 1.5", 2, "--top must be a whole number"),
        ("rate c.duckdb cat --method walis", 2, "Did you mean 'wallis'"),
        ("rate c.duckdb cat --format xls", 2, "Did you mean 'xlsx'"),
        ("rate c.duckdb cat --threads 0", 2, "1 or more"),
        ("rate c.duckdb cat --memory 1KB", 2, "500MB or more"),
        ("rate c.duckdb cat --plot-kind distribution", 2, "needs --plot"),
        ("rate c.duckdb cat --plot a.png --output a.png --format csv", 2, "both name"),
        ("rate c.duckdb [word=]", 2, "^"),
        ("rate c.duckdb \udcff", 2, "not valid"),
        ("rate none.duckdb cat", 1, "no such database"),
        ("import new.duckdb nowhere", 1, "nowhere"),
        # These are refused before the missing database is noticed, so before any work.
        ("freq none.duckdb --output no/a.csv", 2, "no folder"),
        ("freq none.duckdb --output c.duckdb --format csv", 2, "is a database"),
        ("freq none.duckdb --plot a.jpeg", 2, ".png"),
        ("import new.duckdb x --output new.duckdb --format csv", 2, "is an input"),
    ],
)
def test_a_mistake_gets_a_message_and_leaves_no_file(cli, line, status, message):
    found, out, err = cli(line)
    assert (found, out) == (status, "")
    assert message in err
    assert [path.name for path in Path().iterdir()] == ["c.duckdb"]


def test_metadata_given_as_an_option_is_an_input_too(cli):
    Path("meta.csv").write_text("text,genre\n")
    assert "is an input" in cli("import new.duckdb x --meta meta.csv --output meta.csv")[2]


def test_options_are_added_only_where_they_make_sense():
    added = {name: {option.name for option in added_options(name)} for name in COMMANDS}
    assert added["rate"] == {"format", "output", "plot", "plot_kind", "save", "memory", "threads"}
    assert added["import"] == {"format", "output", "memory", "threads"}
    assert added["report"] == {"memory", "threads"}


@pytest.mark.parametrize("name", [*COMMANDS, "r", "install-r"])
def test_help_has_an_example(cli, name):
    status, out, _ = cli(f"{name} --help")
    assert status == 0 and f"Example:\n    corpdb {name}" in out


def test_the_overview_lists_the_commands(cli):
    out = cli("--help")[1]
    assert all(f"\n  {name.split()[0]} " in out for name in COMMANDS) and "r-worker" not in out
    assert cli("--version")[1] == f"corpdb {corpdb.__version__}\n"


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("col", "collocates"), ("rate a --inv", "--invert"), ("rate a --method bin", "binomial")],
)
def test_the_shell_completes(cli, monkeypatch, typed, offered):
    monkeypatch.setenv("_CORPDB_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", f"corpdb {typed}")
    monkeypatch.setenv("COMP_CWORD", str(len(typed.split())))
    assert cli("")[1].split() == [offered]


def test_a_short_run_loads_no_heavy_library_and_caps_its_threads():
    heavy = {"matplotlib", "pydantic_core", "rich", "jinja2", "lark", "corpdb.analyses.rate"}
    heavy |= {"numpy.f2py", "numpy.testing"}
    if not duckdb.__version__.startswith("1."):  # DuckDB 1 loads these itself.
        heavy |= {"pandas", "pyarrow"}
    program = (
        "import sys; from corpdb.cli import main; main(); import polars\n"
        f"print({heavy} & set(sys.modules), polars.thread_pool_size())"
    )
    line = ["freq", "c.duckdb", "--top", "3", "--threads", "1"]
    out = subprocess.check_output([sys.executable, "-c", program, *line], text=True)
    assert out.splitlines()[-1] == "set() 1"


def test_standard_output_as_a_file_is_appended_to():
    Path("log").write_text("before\n")
    with Path("log").open("a") as log:
        line = ["sql", "c.duckdb", "select 1 a", "--format", "csv", "--output", "/dev/stdout"]
        subprocess.run([*PROGRAM, *line], stdout=log, check=True)
    assert Path("log").read_text() == "before\na\n1\n"


@pytest.mark.parametrize("options", ["--top 0", "--format csv", "--format parquet"])
def test_a_closed_pipe_ends_quietly(options):
    reader, writer = os.pipe()
    os.close(reader)
    line = [*PROGRAM, "kwic", "c.duckdb", "the", *options.split()]
    ended = subprocess.run(line, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (0, b"")


def test_ctrl_c_ends_quietly():
    program = (
        "import signal, sys, corpdb.cli.calling as c; from corpdb.cli import main\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler); usual = c._check_outputs\n"
        "c._check_outputs = lambda *given: print(flush=True) or usual(*given); sys.exit(main())"
    )
    line = ["sql", "c.duckdb", "select sum(hash(range)) from range(10_000_000_000_000)"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program, *line], **pipes) as process:
        process.stdout.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.5)
        process.send_signal(signal.SIGINT)
        try:
            assert (*process.communicate(timeout=60), process.returncode) == (b"", b"", 130)
        finally:
            process.kill()


def test_a_terminal_gets_no_control_character_and_no_binary(monkeypatch):
    screen, terminal = pty.openpty()
    with os.fdopen(terminal, "w") as out:
        monkeypatch.setattr(sys, "stdout", out)
        assert run(["sql", "c.duckdb", "select chr(27) a", "--format", "parquet"]) == 2
        assert run(["sql", "c.duckdb", "select chr(27) a", "--format", "tsv"]) == 0
        assert os.read(screen, 100).split() == [b"a", b"\\x1b"]
    os.close(screen)
