"""A long table gives the same corpus, and the same errors, however it is cut into batches."""

import errno
import random
import tempfile

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import corpdb
from corpdb.errors import DataError
from corpdb.readers.tables import cells, delimited, frames, sources

HEADER = "text,genre,remark,feature,hits,size,baseline\n"


def table(texts=range(12), seed=1):
    """Shuffled rows, with two baselines and a column that varies only in the last text."""
    rng = random.Random(seed)
    rows = [
        (f"t{t}", f"g{t % 3}", w * (t == 11), f"w{w}", rng.randrange(4) ** 9, 10**5 + t + w % 2)
        for t in texts
        for w in range(20)
        if w < 2 or rng.random() < 0.7
    ]
    rng.shuffle(rows)
    return [(*row, "ab"[int(row[3][1:]) % 2]) for row in rows]


def saved(rows, path):
    path.with_suffix(".csv").write_text(
        HEADER + "".join(",".join(map(str, r)) + "\n" for r in rows)
    )
    pl.read_csv(path.with_suffix(".csv")).write_parquet(path.with_suffix(".parquet"))
    return path


def cut_small(monkeypatch):
    monkeypatch.setattr(cells, "BATCH_ROWS", 17)
    monkeypatch.setattr(cells, "HELD_BYTES", 100)
    monkeypatch.setattr(sources, "BLOCK_BYTES", 150)
    monkeypatch.setattr(delimited, "BATCH_LINES", 7)
    monkeypatch.setattr(frames, "BATCH_CELLS", 7)


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
@pytest.mark.parametrize("options", [{}, {"features": "w7,w2,w4"}, {"size": "row-sums"}])
def test_small_batches_give_what_one_does(tmp_path, monkeypatch, name, options):
    rows = table()
    source = saved(rows, tmp_path / name)

    def imported(name):
        with corpdb.open(tmp_path / name, create=True) as db:
            result = db.import_counts(source, **options)
            held = ["texts", "corpdb_features", "text_counts where hits > 0 order by all"]
            return result.rows(), result.notes, *(db.store.read(f"from {t}").rows() for t in held)

    whole = imported("whole.duckdb")
    cut_small(monkeypatch)
    assert imported("cut.duckdb") == whole
    wanted = [r for r in rows if r[3] in options.get("features", r[3]).split(",") and r[4]]
    assert [r[:3] for r in whole[-1]] == sorted((r[0], r[3], r[4]) for r in wanted)
    assert "they vary within a text: remark" in whole[1][-1]


def test_later_counts_are_stored_in_the_order_of_the_features(corpus, tmp_path, monkeypatch):
    cut_small(monkeypatch)
    corpus.import_counts(saved(table(), tmp_path / "a.csv"))
    corpus.import_counts(saved(table(range(12, 30), 2), tmp_path / "b.csv"))
    stored = corpus.store.read("select feature_id from corpdb_counts where text_id >= 12")
    assert stored["feature_id"].is_sorted()
    assert len(stored) == sum(row[4] > 0 for row in table(range(12, 30), 2))


@pytest.mark.parametrize("small", [False, True])
@pytest.mark.parametrize(
    ("added", "message"),
    [
        (["t3,g0,0,w1,1,100004,b", "t5,g2,0,w0,1,100005,a"], "'w1' has a second row for 't3'"),
        (["t5,g2,0,w0,1,100005,a", "t3,g0,0,w1,1,100004,b"], "'w0' has a second row for 't5'"),
        (["t3,g0,0,w1,1,7,a"], "'w1' has a second row for 't3'"),
        (["new,g0,0,w1,1,7,a"], "'w1' had another baseline before"),
        (["t3,g0,0,new,1,7,a"], "The size of 't3' differs"),
        (["t3,g0,0,new,200000,100003,a"], "'t3' has 200,000 of 'new'"),
    ],
)
def test_the_first_fault_is_found_across_batches(
    corpus, tmp_path, monkeypatch, small, added, message
):
    rows = table()
    source = saved([*rows, *(row.split(",") for row in added)], tmp_path / "t.csv")
    if small:
        cut_small(monkeypatch)
    with pytest.raises(DataError, match=f"t.csv, line {len(rows) + 2}: {message}"):
        corpus.import_counts(source)
    assert not len(corpus.metadata())


@settings(max_examples=60)
@given(
    st.lists(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 10**15)), max_size=9)),
    st.permutations([0, 3, 127, 128, 40_000, 2**31 - 1]),
)
def test_batches_by_feature_are_a_stable_sort(parts, numbers):
    arrays = [np.array(part, np.int64).reshape(-1, 2) for part in parts]
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(cells, "BATCH_ROWS", 6)
        held = cells.Cells({"feature": a[:, 0], "text": a[:, 1]} for a in arrays)
        batches = [pl.DataFrame(b).rows() for b in held.by_feature(np.array(numbers), "text")]
    given = [(numbers[feature], text) for part in parts for feature, text in part]
    found = [row for batch in batches for row in sorted(batch, key=lambda row: row[0])]
    assert found == sorted(given, key=lambda row: row[0])
    assert sum(len(dict(batch)) for batch in batches) == len(dict(given))


def test_a_full_disk_is_named(corpus, tmp_path, monkeypatch):
    def full(*args, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    source = saved(table(), tmp_path / "t.csv")
    cut_small(monkeypatch)
    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    with pytest.raises(DataError, match=r"No space left on device. Set TMPDIR"):
        corpus.import_counts(source)
