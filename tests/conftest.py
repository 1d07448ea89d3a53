import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import corpdb

DATA = Path(__file__).parents[2] / "shared" / "data"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") and DATA.is_dir():
        report.outcome, report.longrepr = "failed", f"Nothing may skip in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora."""
    if not DATA.is_dir():
        pytest.skip("the test corpora are not in ../shared/data")
    return DATA


@pytest.fixture(scope="session")
def rscript():
    """The Rscript program."""
    return shutil.which("Rscript") or pytest.skip("R is not installed")


@pytest.fixture
def corpus(tmp_path):
    """A new, empty corpus."""
    with corpdb.open(tmp_path / "corpus.duckdb", create=True) as opened:
        yield opened


@pytest.fixture(scope="session")
def new_corpus(tmp_path_factory):
    """Makes empty corpora that outlive one test."""
    return lambda name: corpdb.open(tmp_path_factory.mktemp(name) / f"{name}.duckdb", create=True)


@pytest.fixture(scope="session")
def gum(data, new_corpus):
    corpus = new_corpus("gum")
    corpus.import_texts(data / "gum/gum-dep.tar.gz", levels="genre")
    return corpus


@pytest.fixture(scope="session")
def brown(data, new_corpus):
    """Tagged Brown, with a column `genre`."""
    import polars as pl

    corpus = new_corpus("brown")
    genres = pl.read_csv(
        data / "brown/cats.txt", separator=" ", has_header=False, new_columns=["text", "genre"]
    )
    corpus.import_texts(data / "brown/brown.tar.gz", reader="tagged", meta=genres, levels="genre")
    return corpus


@pytest.fixture(scope="session")
def ice_gb(data, new_corpus):
    corpus = new_corpus("ice_gb")
    corpus.import_counts(
        data / "tlda/biber150_ice_gb.csv",
        layout="transposed",
        size="word_count",
        meta=data / "tlda/metadata_ice_gb.csv",
        levels="mode,text_category,macro_genre,genre",
    )
    return corpus


@pytest.fixture(scope="session")
def passives(data, new_corpus):
    corpus = new_corpus("passives")
    corpus.import_counts(
        data / "corpora-sigil/PassiveBrownFam.csv",
        text="id",
        size="verbs",
        features="pass,act",
        levels="corpus,section",
    )
    return corpus


@pytest.fixture(scope="session")
def addresses(new_corpus):
    """The demo corpus."""
    from corpdb.analyses.demo import import_addresses

    corpus = new_corpus("addresses")
    import_addresses(corpus)
    return corpus


CLIENT = """
import duckdb, json, sys
with duckdb.connect(sys.argv[1], read_only=True) as connection:
    print(json.dumps(connection.execute(sys.argv[2]).fetchall()))
assert "corpdb" not in sys.modules
"""


@pytest.fixture(params=["this DuckDB", "the oldest DuckDB"])
def client(request):
    """Runs SQL on a corpus in a process that has DuckDB and no corpdb."""
    python = sys.executable
    if request.param == "the oldest DuckDB":
        python = os.environ.get("CORPDB_TEST_OLD_CLIENT") or pytest.skip(
            "CORPDB_TEST_OLD_CLIENT does not name a Python with DuckDB 1.4"
        )

    def ask(corpus, sql):
        done = subprocess.run(
            [python, "-c", CLIENT, corpus.path, sql], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return ask
