"""A figure for each analysis. matplotlib is imported only when one is drawn."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from corpdb.errors import UsageError, listing, unknown
from corpdb.output.files import PathLike, inputs_of, replacing
from corpdb.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOTS = {
    "rate": {"intervals": "rates.intervals", "distribution": "rates.distribution"},
    "compare": {"groups": "contrasts.groups", "differences": "contrasts.differences"},
    "trend": {"trend": "contrasts.trend"},
    "freq": {"intervals": "words.frequencies"},
    "ngrams": {"intervals": "words.frequencies"},
    "dispersion": {"scatter": "words.dispersion"},
    "kwic": {"positions": "words.positions"},
    "keywords": {"intervals": "words.keywords"},
    "collocates": {"p2": "collocates.p_squared", "graph": "collocates.graph"},
    "calibrate": {"errors": "calibration.errors"},
    "meta_ask": {"forest": "studies.forest"},
    "meta_pool": {"forest": "studies.forest", "funnel": "studies.funnel"},
}
"""For each analysis its kinds of plot, the default first, and the functions that draw them."""
IMAGES = (".png", ".svg", ".pdf")


def check_plot(analysis: str, path: PathLike | None, kind: str | None) -> str:
    """Refuse a plot that cannot be made. Return the place of the function that draws it."""
    kinds = PLOTS.get(analysis)
    if kinds is None:
        raise UsageError(f"{analysis} has no plot. These have: {listing(PLOTS, len(PLOTS))}.")
    if kind is not None and kind not in kinds:
        raise UsageError(unknown(f"{analysis} plot", kind, kinds))
    if path is not None and Path(path).suffix.lower() not in IMAGES:
        raise UsageError(f"A plot's file must end in one of {listing(IMAGES)}, unlike {path}.")
    return kinds[kind or next(iter(kinds))]


def plot(result: Result, path: PathLike | None = None, kind: str | None = None) -> "Figure":
    """Draw a result, and save it if there is a path. Anything amiss is added to its notes."""
    module, function = check_plot(result.info.get("analysis", "This table"), path, kind).split(".")
    from corpdb.output.plots.canvas import draw

    figure = draw(getattr(import_module(f"{__name__}.{module}"), function), result)
    if path is not None:
        with replacing(path, inputs_of(result)) as draft:
            figure.savefig(draft)
    return figure
