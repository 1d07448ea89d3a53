"""R itself reads what corpdb serialises, and packs it back unchanged."""

import subprocess

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from corpdb.rbridge import serial
from corpdb.rbridge.incoming import plain, unpack
from corpdb.resources import shipped

ECHO = """
source(commandArgs(TRUE))
writeBin(to_bytes(unserialize(readBin("in", "raw", file.size("in")))), "out")
"""
CELLS = {
    pl.String: st.text(st.characters(codec="utf-8", exclude_characters="\0")) | st.just("NA"),
    pl.Float64: st.floats(allow_nan=False),
    pl.Int64: st.integers(-(2**53), 2**53),
    pl.Boolean: st.booleans(),
    pl.Date: st.dates(),
}
ROWS = st.lists(st.tuples(*(st.none() | cell for cell in CELLS.values())), max_size=8)


def test_any_table_comes_back_from_r(rscript, tmp_path):
    tables = []

    @settings(max_examples=200)
    @given(ROWS)
    def collect(rows):
        tables.append(pl.DataFrame(rows, {f"é {kind}": kind for kind in CELLS}, orient="row"))

    collect()
    tables.append(pl.concat(tables))
    (tmp_path / "in").write_bytes(serial.dumps(tables))
    (tmp_path / "echo.R").write_text(ECHO)
    subprocess.run([rscript, "echo.R", shipped("r") / "R/pack.R"], cwd=tmp_path, check=True)
    for sent, back in zip(tables, plain(unpack((tmp_path / "out").read_bytes())), strict=True):
        assert_frame_equal(back.cast(sent.schema), sent, check_exact=True)
