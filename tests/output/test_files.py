import os
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from corpdb import DataError, UsageError
from corpdb.analyses.meta_pool import meta_pool
from corpdb.output.files import replacing, write_table

FRAME = pl.DataFrame({"word": ["a"], "hits": [1]})


@pytest.mark.parametrize("fault", [KeyboardInterrupt, ValueError])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, fault):
    target = tmp_path / "out.csv"
    target.write_text("old")
    with pytest.raises(fault), replacing(target) as draft:
        draft.write_text("half")
        raise fault
    assert target.read_text() == "old"
    assert list(tmp_path.iterdir()) == [target]


def test_a_full_disk_is_a_message(tmp_path):
    with pytest.raises(DataError, match=r"out\.csv.*No space"), replacing(tmp_path / "out.csv"):
        raise OSError(28, "No space left on device")
    assert list(tmp_path.iterdir()) == []


def test_a_link_and_the_permissions_survive(tmp_path):
    real, link = tmp_path / "real.csv", tmp_path / "link.csv"
    real.touch(0o600)
    link.symlink_to(real)
    write_table(FRAME, link)
    assert link.is_symlink()
    assert real.read_text() == "word,hits\na,1\n"
    assert stat.S_IMODE(real.stat().st_mode) == 0o600


def test_no_database_is_overwritten(corpus, tmp_path):
    other, link = tmp_path / "other.csv", tmp_path / "link.csv"
    sqlite3.connect(other).execute("create table t (a)").connection.close()
    link.symlink_to(corpus.path)
    before = corpus.path.read_bytes()
    for target in (corpus.path, link, other, f"{corpus.path}.wal"):
        with pytest.raises(UsageError, match="is a database"):
            write_table(FRAME, target, "csv")
    assert corpus.path.read_bytes() == before


def test_no_input_is_overwritten_under_any_name(tmp_path):
    (tmp_path / "texts").mkdir()
    source, alias = tmp_path / "texts/a.txt", tmp_path / "alias.txt"
    source.write_text("mine")
    alias.hardlink_to(source)
    for target, given in ((alias, source), (source, source.parent)):
        with pytest.raises(UsageError, match="is an input"), replacing(target, [given]):
            pass
    with replacing(source.with_name("new.txt"), [source.parent]) as draft:
        draft.write_text("new")
    assert source.read_text() == "mine"


def test_a_result_knows_its_inputs(tmp_path):
    studies = tmp_path / "studies.csv"
    studies.write_text("hits,size\n3,10\n4,12\n")
    with pytest.raises(UsageError, match="is an input"):
        meta_pool(studies).write(studies)


def test_a_pipe_is_written_into_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(pipe.read_text)
        write_table(FRAME, pipe, "tsv")
    assert reading.result() == "word\thits\na\t1\n"
    assert pipe.is_fifo()


@pytest.mark.parametrize(
    ("name", "message"),
    [("no/out.csv", "no folder"), (".", "is a folder"), ("out.doc", "names no format")],
)
def test_a_wrong_path_is_named(tmp_path, name, message):
    with pytest.raises(UsageError, match=message):
        write_table(FRAME, tmp_path / name)
