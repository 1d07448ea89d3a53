import subprocess
import sys
import warnings

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.text import Text

from corpdb import UsageError
from corpdb.output.plots import PLOTS
from tests.output.awkward import GENRES


def segments(axes, name):
    [found] = [
        c for c in axes.collections if isinstance(c, LineCollection) and name in c.get_label()
    ]
    return [segment[:, 0].tolist() for segment in found.get_segments() if len(segment)]


def test_every_kind_of_every_result_is_drawn_inside_its_figure(result):
    kinds = PLOTS.get(result.info["analysis"])
    if kinds is None:
        with pytest.raises(UsageError, match="has no plot"):
            result.plot()
    for kind in kinds or ():
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.filterwarnings("ignore", "Glyph")
            figure = result.plot(kind=kind)
            figure.draw_without_rendering()
            drawn = figure.get_tightbbox()
        assert isinstance(figure, Figure) and figure.get_suptitle()
        assert figure.bbox_inches.padded(0.02).count_contains(drawn.corners()) == 4
        assert not any(
            text.get_parse_math() for text in figure.findobj(Text) if "$" in text.get_text()
        )


def test_rate_draws_both_intervals_of_the_table(awkward):
    result = awkward.rate("cat", per=1000)
    [axes] = result.plot().axes
    assert [label.get_text().strip() for label in axes.get_yticklabels()] == [
        "all",
        *GENRES,
        "孤独",
    ]
    for name, columns in (("robust", "^conf_.*$"), ("binomial", "^binomial_.*$")):
        assert np.allclose(segments(axes, name), result.table.select(columns).drop_nulls().rows())


def test_an_infinite_bound_runs_to_the_edge(awkward):
    result = awkward.keywords(target="year % 3 = 2")
    [axes] = result.plot().axes
    low = result.table.filter(result["conf_high"].is_infinite())["conf_low"][0]
    drawn = [
        s[:, 0].tolist() for c in axes.findobj(LineCollection) for s in c.get_segments() if len(s)
    ]
    assert [low, axes.get_xlim()[1]] in drawn


def test_the_distribution_has_wallis_s_curves(passives):
    """The ratio of the predicted to the observed variance is the table's f_ss."""
    result = passives.rate("pass", by="", where="corpus = 'Brown'", method="wallis")
    [axes] = result.plot(kind="distribution").axes
    assert sum(bar.get_height() for bar in axes.patches) == 500
    predicted, observed, _ = (line.get_ydata().max() for line in axes.lines[:3])
    assert (observed / predicted) ** 2 == pytest.approx(result["f_ss"][0], rel=1e-3)


def test_a_mark_falls_where_each_hit_is(awkward):
    result = awkward.kwic("own1")
    [marks] = result.plot().axes[0].findobj(LineCollection)
    found = sorted((round(s[:, 1].mean()), s[0, 0]) for s in marks.get_segments())
    assert found == [(int(text[1:]), at) for text, at in result.table["text", "position"].rows()]


def test_the_suffix_chooses_the_format(awkward, tmp_path):
    result = awkward.rate("cat", by="")
    for suffix, start in (("png", b"\x89PNG"), ("svg", b"<?xml"), ("PDF", b"%PDF")):
        result.plot(tmp_path / f"a.{suffix}")
        assert (tmp_path / f"a.{suffix}").read_bytes().startswith(start)
    assert b"/Type3" not in (tmp_path / "a.PDF").read_bytes()
    with pytest.raises(UsageError, match=r"\.png, \.svg, \.pdf"):
        result.plot(tmp_path / "a.bmp")
    with pytest.raises(UsageError, match="Did you mean 'distribution'"):
        result.plot(kind="distributions")


def test_a_missing_font_is_told_and_an_svg_keeps_the_text(awkward, tmp_path, monkeypatch):
    monkeypatch.setattr(mpl.font_manager, "findSystemFonts", list)
    result = awkward.rate("cat")
    result.plot(tmp_path / "a.svg")
    assert "No installed font has 孤 独" in result.notes[-1]
    svg = (tmp_path / "a.svg").read_text("utf-8")
    assert "孤独</text>" in svg and f"{GENRES[0]}</text>" in svg


def test_a_figure_shows_in_a_notebook_and_changes_no_global_state(awkward):
    awkward.close()
    program = (
        "import sys, corpdb, matplotlib as m; before = list(dict.values(m.rcParams))\n"
        "png = corpdb.open(sys.argv[1]).freq(top=3).plot()._repr_png_()\n"
        "print(png[1:4], 'matplotlib.pyplot' in sys.modules, list(dict.values(m.rcParams)) == before)"
    )
    found = subprocess.check_output([sys.executable, "-c", program, awkward.path], text=True)
    assert found.split() == ["b'PNG'", "False", "True"]
