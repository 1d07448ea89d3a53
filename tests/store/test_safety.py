"""Kills, locks, full disks, and files that are not what they should be."""

import gzip
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import pytest

import corpdb
from corpdb import DataError, UsageError
from corpdb.store import connection

KILLS = 50
FIXTURES = Path(__file__).parents[1] / "fixtures"

# Says when it starts and ends an import, so that a kill falls inside the import itself.
IMPORTER = """
import os, sys, corpdb, corpdb.analyses.import_texts
with corpdb.open(sys.argv[1]) as corpus:
    print(flush=True)
    corpus.import_texts(sys.argv[2], replace=True)
os._exit(0)
"""


def state(path):
    with corpdb.open(path) as corpus:
        tables = ("texts", "token_view", "span_view", "corpdb_counts", "corpdb_sizes")
        hashes = (f"(select bit_xor(hash(t)) from {table} as t)" for table in tables)
        return corpus.sql(f"select {', '.join(hashes)}").table.row(0)


@pytest.fixture
def scene(tmp_path):
    """A database, and a folder whose import replaces some of its texts and adds others."""
    rng, folder = random.Random(0), tmp_path / "texts"
    folder.mkdir()
    for i in range(30):
        (folder / f"t{i}.txt").write_text(" ".join(f"w{rng.randrange(5000)}" for _ in range(6000)))
    with corpdb.open(tmp_path / "before.duckdb", create=True) as corpus:
        corpus.import_texts({"t0": "old words", "kept": "more old words"})
    return corpus.path, folder


def importing(before, folder, **options):
    path = before.with_name("work.duckdb")
    Path(f"{path}.wal").unlink(missing_ok=True)
    shutil.copy(before, path)
    command = [sys.executable, "-c", IMPORTER, path, folder]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)
    process.stdout.readline()
    return path, process


def test_a_kill_or_ctrl_c_leaves_the_database_as_before_or_after(scene):
    path, process = importing(*scene)
    started = time.monotonic()
    process.communicate()
    whole, before, after = time.monotonic() - started, state(scene[0]), state(path)
    assert before != after
    rng, outcomes = random.Random(1), []
    for sign in [signal.SIGKILL] * KILLS + [signal.SIGINT] * 8:
        path, process = importing(*scene)
        time.sleep(rng.uniform(0, whole))
        process.send_signal(sign)
        process.communicate()
        outcomes.append(state(path))
    assert before in outcomes
    assert set(outcomes) <= {before, after}


@pytest.mark.parametrize("room", [0, 300_000, 1_500_000])
def test_a_full_disk_loses_nothing(scene, room):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room or 1000,) * 2)

    path, process = importing(*scene)
    process.communicate()
    after = state(path)
    path, process = importing(*scene, preexec_fn=limit)
    _, errors = process.communicate()
    if process.returncode:
        assert b"DataError" in errors.splitlines()[-1] or b"Nothing was written" in errors
    assert state(path) == (state(scene[0]) if process.returncode else after)
    assert room or process.returncode


def test_a_failed_import_changes_nothing_and_a_failed_first_one_leaves_no_file(scene, tmp_path):
    before = state(scene[0])
    with (
        pytest.raises(DataError, match=r"already has t0.*--replace"),
        corpdb.open(scene[0]) as corpus,
    ):
        corpus.import_texts(scene[1])
    assert state(scene[0]) == before
    with pytest.raises(UsageError), corpdb.open(tmp_path / "new.duckdb", create=True) as corpus:
        corpus.import_texts(scene[1], levels="nothing")
    assert not list(tmp_path.glob("*new*"))


def test_readers_coexist_and_a_writer_waits_then_explains(scene, monkeypatch):
    holder = "import corpdb, sys; c = corpdb.open(sys.argv[1]); print(flush=True); sys.stdin.read()"
    monkeypatch.setattr(connection, "LOCK_WAIT_SECONDS", 0.2)
    with subprocess.Popen(
        [sys.executable, "-c", holder, scene[0]], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as other:
        other.stdout.readline()
        corpus = corpdb.open(scene[0])
        assert corpus.rate("old")["hits"][0] == 2
        with pytest.raises(DataError, match="Another program is using"):
            corpus.remove(where="true")
    assert corpus.remove(where="text = 'kept'")["texts"][0] == 1


def test_a_change_by_another_process_is_seen_after_closing(scene):
    corpus = corpdb.open(scene[0])
    assert corpus.rate("old")["hits"][0] == 2
    corpus.close()
    subprocess.run([sys.executable, "-c", IMPORTER, *scene], check=True, capture_output=True)
    assert corpus.rate("old")["hits"][0] == len(corpus.kwic("old")) == 1


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("text", "not a corpdb database"),
        ("empty", "not a corpdb database"),
        ("duckdb", "not corpdb's"),
        ("newer", "Upgrade corpdb"),
        ("cut", "cannot be opened|not corpdb's"),
    ],
)
def test_foreign_files_are_refused_untouched(scene, tmp_path, kind, message):
    path = tmp_path / "other.duckdb"
    if kind in ("newer", "cut"):
        path.write_bytes(scene[0].read_bytes()[: 20_000 if kind == "cut" else None])
    if kind in ("duckdb", "newer"):
        with duckdb.connect(path) as other:
            other.execute(
                "create table t (a int)"
                if kind == "duckdb"
                else "update corpdb_info set value = '99' where key = 'format_version'"
            )
    elif kind != "cut":
        path.write_text("a,b\n1,2\n" * (kind == "text"))
    content = path.read_bytes()
    with pytest.raises(DataError, match=message), corpdb.open(path, create=True) as corpus:
        corpus.import_texts({"a": "b"})
    assert path.read_bytes() == content


def test_reading_creates_no_file(scene, tmp_path):
    files = set(tmp_path.rglob("*"))
    with pytest.raises(DataError, match="no such database"):
        corpdb.open(tmp_path / "typo.duckdb")
    with corpdb.open(scene[0]) as corpus:
        corpus.freq(), corpus.info(), corpus.sql("from genre_sums")
    assert set(tmp_path.rglob("*")) == files


def test_a_database_from_someone_else_cannot_read_other_files(scene, tmp_path):
    secret = tmp_path / "private.csv"
    secret.write_text("text,password\nt0,hunter2\n")
    with duckdb.connect(scene[0]) as other:
        other.execute(f"drop table texts; create view texts as from read_csv('{secret}')")
    corpus = corpdb.open(scene[0])
    for attempt in (
        corpus.texts,
        lambda: corpus.sql("from texts"),
        lambda: corpus.import_texts({"z": "z"}),
    ):
        with pytest.raises(corpdb.CorpdbError, match="disabled") as caught:
            attempt()
        assert "hunter2" not in str(caught.value)


def test_removing_leaves_no_trace_and_replacing_does_not_grow_the_file(scene):
    with corpdb.open(scene[0]) as corpus:
        corpus.import_texts({"private": "xq7confidential"})
        assert b"xq7confidential" in corpus.path.read_bytes()
        corpus.remove(where="text = 'private'")
        assert b"xq7confidential" not in corpus.path.read_bytes()
        sizes = [
            corpus.import_texts(scene[1], replace=True) and corpus.path.stat().st_size
            for _ in range(3)
        ]
        assert max(sizes) < 1.2 * sizes[0]
        assert corpus.freq(min_freq=1)["hits"].sum() == 180_003


def test_format_1_still_opens_whole(tmp_path):
    path = tmp_path / "format-1.duckdb"
    path.write_bytes(gzip.decompress((FIXTURES / "format-1.duckdb.gz").read_bytes()))
    with corpdb.open(path) as corpus:
        assert corpus.texts().table.select("text", "words", "genre").rows() == [
            ("first", 5, "talk"),
            ("second", 2, "print"),
        ]
        assert corpus.kwic('[head.lemma="sleep" & upos="NOUN"]')["match"].to_list() == [
            "Cats",
            "dogs",
        ]
        assert corpus.rate("asks", by="speaker")["hits"].to_list() == [1, 0, 1, 0]
        assert corpus.sql("select hits from kept_rates where depth = 0").table.item() == 2
        corpus.import_texts({"third": "Cats sleep."})
        assert (
            corpus.sql(
                "select hits from genre_sums where feature = 'sleep' and depth = 0"
            ).table.item()
            == 3
        )
