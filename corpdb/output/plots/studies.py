"""Studies and what they pool to."""

from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl
import scipy
from matplotlib.axes import Axes

from corpdb.output import labels
from corpdb.output.numbers import Scale, decimals_for
from corpdb.output.plots import canvas
from corpdb.output.plots.canvas import BLUE, GREY, INK, RED, Plot, label, numbers
from corpdb.result import Result

MOST_STUDIES = 100
ROWS = pl.Schema(
    {"name": pl.String(), "kind": pl.String()}
    | dict.fromkeys(("estimate", "conf_low", "conf_high", "weight"), pl.Float64())
)


def _scale(result: Result, estimates: pl.Series) -> Scale:
    """Proportions in a readable unit, and anything else as it is."""
    kind, sides = result.info["scale"], result.info.get("groups")
    if kind == "logit" or result.info["method"] == "penaloza":
        return Scale.choose(
            estimates, result.info.get("of") or result.info.get("baseline", "cases")
        )
    name = "Log Ratio" if kind == "log2" else result.info.get("estimate") or "Estimate"
    return Scale(1, f"{name}: {' over '.join(sides)}" if sides else name, decimals_for(estimates))


def _title(result: Result) -> str:
    if "question" in result.table.columns:
        return f"({result['question'][0]})"
    query = result.info["query"]
    return f"Pooled: {labels.quoted(query)}" if query else "Pooled studies"


def _fits(result: Result) -> list[dict[str, Any]]:
    """The fit of all studies, then those of the subgroups."""
    return result.details.get("pooled", result.table).to_dicts()


def _forest_rows(result: Result) -> pl.DataFrame:
    """The rows of a forest from the top down: headings, studies and pooled estimates."""

    def fitted(name: str, kind: str, fit: dict[str, Any], prefix: str = "conf") -> dict[str, Any]:
        estimate = {"conf": fit["estimate"], "common": fit["common_estimate"]}.get(prefix)
        bounds = {"conf_low": fit[f"{prefix}_low"], "conf_high": fit[f"{prefix}_high"]}
        return {"name": name, "kind": kind, "estimate": estimate, **bounds}

    (whole, *subgroups), rows = _fits(result), []
    studies = result.details.get("studies", pl.DataFrame())
    if result.info.get("show") == "leave-one-out":
        left_out = result.table.head(MOST_STUDIES).to_dicts()
        rows += [fitted(f"without {label(fit['study'])}", "study", fit) for fit in left_out]
    elif len(studies) > MOST_STUDIES:
        rows += [fitted(label(fit["subgroup"]), "pooled", fit) for fit in subgroups[:MOST_STUDIES]]
        rows = rows or [
            {**study, "name": label(study["study"]), "kind": "study"}
            for study in studies.top_k(MOST_STUDIES, by="weight").sort("estimate").to_dicts()
        ]
    else:
        for fit in subgroups or [{}]:
            indent = "    " if fit else ""
            rows += [{"name": label(fit["subgroup"]), "kind": "heading"}] if fit else []
            rows += [
                {**study, "name": indent + label(study["study"]), "kind": "study"}
                for study in studies.to_dicts()
                if not fit or study["subgroup"] == fit["subgroup"]
            ]
            if fit and fit["studies"] > 1:
                rows.append(fitted(f"{indent}pooled", "pooled", fit))
    if whole["tau2"] is None:
        rows.append(fitted("Result", "pooled", whole))
    else:
        rows.append(fitted("Random effects", "pooled", whole))
        rows.append(fitted("Common effect", "common", whole, "common"))
    if whole["pred_low"] is not None:
        rows.append(fitted("A new study", "prediction", whole, "pred"))
    return pl.DataFrame(rows, ROWS)


def _diamond(axes: Axes, row: int, low: float, estimate: float, high: float, fill: str) -> None:
    heights = [row, row - 0.33, row, row + 0.33]
    style: dict[str, Any] = {"facecolor": fill, "edgecolor": INK, "linewidth": 0.7, "zorder": 4}
    axes.fill([low, estimate, high, estimate], heights, **style)


def forest(result: Result) -> Plot:
    """Each study's interval, with a square for its weight, above the pooled estimates."""
    title, whole = _title(result), _fits(result)[0]
    if whole["estimate"] is None:
        return canvas.nothing(title, "There is no answer to draw.")
    rows = _forest_rows(result)
    kind, y = rows["kind"].to_numpy(), np.arange(len(rows))
    study, predicted = kind == "study", kind == "prediction"
    if whole["studies"] > MOST_STUDIES:
        title += canvas.part(int(study.sum()), whole["studies"], "studies")
    if whole["tau2"] is not None:
        title += f"\n{labels.heterogeneity(whole)}"
    figure, axes = canvas.row_figure(title, rows["name"].to_list(), list(~study))
    scale = _scale(result, rows["estimate"])
    estimate, low, high = canvas.estimates(rows, factor=scale.factor)
    weight = np.nan_to_num(numbers(rows, "weight"), nan=0)[study]
    area = 8 + 62 * weight / weight.max() if weight.any() else 20
    canvas.bars(axes, y[study], low[study], high[study], linewidth=1.1)
    canvas.dots(axes, estimate[study], y[study], marker="s", s=area, linewidths=0)
    canvas.bars(axes, y[predicted], low[predicted], high[predicted], RED)
    for row in np.flatnonzero(np.isin(kind, ["pooled", "common"])).tolist():
        fill = INK if kind[row] == "pooled" else "white"
        _diamond(axes, row, low[row], estimate[row], high[row], fill)
    axes.axvline(whole["estimate"] * scale.factor, color=GREY, linewidth=0.7, linestyle=(0, (2, 2)))
    contrast = result.info["scale"] == "log2"
    if contrast:
        axes.axvline(0, color=INK, linewidth=0.7)
    canvas.fit_intervals(axes, y, estimate, low, high, include=0 if contrast else None)
    axes.set_xlabel(canvas.axis_name(scale.unit))
    cells = [
        "" if first is None else f"{scale(middle)} [{scale(first)}, {scale(last)}]"
        for middle, first, last in rows.select("estimate", "conf_low", "conf_high").rows()
    ]
    canvas.side_column(axes, cells, f"{labels.percent(result)} interval")
    return figure


def funnel(result: Result) -> Plot:
    """Each study's effect against its standard error, about the common effect."""
    studies, whole = result.details["studies"], _fits(result)[0]
    x, se, centre = numbers(studies, "effect"), numbers(studies, "se"), whole["common_estimate"]
    name = _scale(result, studies["estimate"]).unit
    if result.info["scale"] == "logit":
        centre, name = scipy.special.logit(centre), "Log odds"
    elif result.info["method"] == "penaloza":
        name = "Proportion"
    figure = canvas.new_figure(_title(result), 4.2)
    axes, bottom = figure.subplots(), 1.1 * np.nanmax(se) or 1
    reach = NormalDist().inv_cdf((1 + result.info["level"]) / 2) * bottom
    expected = f"Where {labels.percent(result)} would lie if all shared one effect"
    corners = [centre - reach, centre, centre + reach], [bottom, 0, bottom]
    axes.fill(*corners, color=BLUE, alpha=0.12, linewidth=0, label=expected)
    axes.axvline(centre, color=GREY, linewidth=0.7, linestyle=(0, (2, 2)), label="Common effect")
    canvas.cloud(axes, x, se, BLUE, len(x))
    axes.set(xlabel=label(name, 60), ylabel="Standard error", ylim=(bottom, 0))
    canvas.legend(figure)
    gaps = np.abs(x - centre) * bottom - reach * se
    outside = np.argsort(-gaps)[: np.count_nonzero(gaps > 0) if len(x) > 12 else None]
    canvas.name_points(axes, x[outside], se[outside], studies["study"].gather(outside), 12)
    return figure
