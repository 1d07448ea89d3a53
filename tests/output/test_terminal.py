import unicodedata

import lxml.html
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpdb import Result
from corpdb.output.glossary import meaning
from corpdb.output.numbers import Scale, cells, p_value, significant
from corpdb.output.terminal import table_text
from corpdb.output.text import clip, wrap
from tests.output.awkward import SCRIPT

TEXT = st.lists(st.sampled_from(["a", "bc", " ", "漢", "e\u0301"]), max_size=60).map("".join)


def cells_taken(text):
    return sum(
        0
        if unicodedata.category(c) in ("Mn", "Cf")
        else 1 + (unicodedata.east_asian_width(c) == "W")
        for c in text
    )


def test_every_result_fits_80_columns(result):
    assert 0 < max(map(cells_taken, table_text(result).splitlines())) <= 80


def test_every_column_is_in_the_glossary(result):
    metadata = {"genre", "year"}
    columns = [] if result.info.get("measures") == "all" else result.table.columns
    bounds = {f"{name}_{end}" for name in columns for end in ("low", "high")}
    assert [name for name in columns if not meaning(name) and name not in metadata | bounds] == []


@given(st.lists(st.lists(TEXT, min_size=3, max_size=3), min_size=1, max_size=9))
def test_a_plain_table_fits_and_loses_nothing(columns):
    text = table_text(Result(pl.DataFrame({f"x{i}": c for i, c in enumerate(columns)})))
    assert max(map(cells_taken, text.splitlines())) <= 80
    assert text.count("漢") >= "".join(map("".join, columns)).count("漢")


@given(TEXT, st.integers(4, 30))
def test_wrapping_and_clipping_keep_to_the_width(text, most):
    lines = wrap(text, most)
    assert "".join("".join(lines).split()) == "".join(text.split())
    for line in (*lines, *(clip(text, most, at) for at in ("start", "middle", "end"))):
        assert cells_taken(line) <= most
        assert "…\u0301" not in line and not line.startswith("\u0301")


def test_rate_is_an_indented_tree_with_its_unit_and_notes(awkward):
    result = awkward.rate("cat")
    caption, _, _, *rows = table_text(result).splitlines()
    whole = result.rows()[0]
    assert caption == "cat, % of words; 95% interval (robust, by text)"
    assert rows[0].split()[:3] == ["all", "31", str(whole["hits"])]
    assert f" {100 * whole['hits'] / whole['size']:.2f} " in rows[0]
    assert rows[-2].startswith("  孤独 ") and rows[-2].endswith("(1)")
    assert rows[-1] == "(1) one text: no interval"


def test_a_concordance_is_aligned_among_wide_and_combining_characters(awkward):
    lines = table_text(awkward.kwic('[word="\\."]', columns="")).splitlines()[2:]
    assert all(any(word in line for line in lines) for word in ("漢字", "שלום", "\u0301"))
    assert len({cells_taken(line[: line.index("    .")]) for line in lines}) == 1


def test_control_characters_are_spelled_out():
    evil = "a\x1b[2J\x07\x9b\r\u202e"
    shown = repr(Result(pl.DataFrame({evil: [evil]}), [evil]))
    assert shown.count(r"a\x1b[2J\x07\x9b\r\u202e") == 3


def test_a_long_result_is_cut_and_says_so():
    result = Result(pl.DataFrame({"n": range(1234)}), ["A note."])
    assert repr(result).splitlines()[-3:] == ["49", "Showing 50 of 1,234 rows.", "A note."]
    assert "Showing 50 of 1,234 rows." in result._repr_html_()


def test_a_cut_list_still_shows_every_group(awkward):
    shown = repr(awkward.freq(by="genre", min_freq=1))
    assert all(genre in shown for genre in awkward.metadata()["genre"])


def test_notebooks_get_text_as_text():
    page = lxml.html.fromstring(Result(pl.DataFrame({"<i>": [SCRIPT]}), ["<b>"])._repr_html_())
    assert [e.text_content() for e in page.iter("th", "td", "p")] == ["<i>", SCRIPT, "<b>"]
    assert list(page.iter("script", "i", "b")) == []


@pytest.mark.parametrize(
    ("rate", "cases", "shown"),
    [
        (0.1261, "verbs", "12.6 % of verbs"),
        (0.00369, "words", "3.69 per 1,000 words"),
        (0.0000123, "words", "12.3 per million words"),
    ],
)
def test_rates_get_a_readable_unit(rate, cases, shown):
    scale = Scale.choose([rate], cases)
    assert f"{scale(rate)} {scale.unit}" == shown


def test_rounding():
    numbers = [significant(x) for x in (0.99996, 123456.7, -0.0, 1.5e-7)]
    assert numbers == ["1.000", "123,457", "0", "1.5e-07"]
    assert [p_value(p) for p in (0.0456, 0.00042, 0.0)] == ["0.046", "4e-04", "<1e-99"]
    assert cells(pl.Series("year", [2024, 12000])) == ["2024", "12000"]
