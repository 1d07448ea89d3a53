"""Sums and variances for every node of a hierarchy, from the SQL that users see."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from corpdb.arrays import Ints
from corpdb.counting.queries import Counted
from corpdb.counting.selection import Cells, Selection
from corpdb.store.database import Database


class Hierarchy(NamedTuple):
    """The nodes in tree order, and for each depth its cells with their nodes as the groups."""

    nodes: pl.DataFrame
    """`subcorpus` and `depth`."""
    values: pl.DataFrame
    """A column per level; null where rolled up."""
    depths: list[Cells]


def hierarchy(selection: Selection, levels: Sequence[str]) -> Hierarchy:
    """Every node from the root down. Rows with no value form a node of their own."""
    groups = [selection.groups(levels[:depth]) for depth in range(len(levels) + 1)]
    leaves = groups[-1].codes
    nodes = []
    for depth, group in enumerate(groups):
        first_leaf = np.full(len(group.values), len(leaves))
        np.minimum.at(first_leaf, group.codes, leaves)
        nodes.append(
            pl.DataFrame(
                {
                    "subcorpus": group.labels(),
                    "depth": np.full(len(first_leaf), depth),
                    "leaf": first_leaf,
                }
            )
        )
    table = pl.concat(nodes)
    order = np.lexsort((table["depth"], table["leaf"]))
    place = np.argsort(order)
    values = pl.DataFrame()
    if levels:
        values = pl.concat(
            [groups[-1].values.clear(1), *(g.values for g in groups[1:])], how="diagonal"
        )[order]
    depths, before = [], 0
    for group in groups:
        depths.append(selection.cells(place[before + group.codes]))
        before += len(group.values)
    return Hierarchy(table.drop("leaf")[order], values, depths)


def unit_counts(counted: Counted, depths: Sequence[Cells]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The unit and cell tables that sql/node_moments.sql takes."""
    names = list(counted.sizes)
    baseline_of = np.array([names.index(name) for name in counted.baselines])
    units, cells = [], []
    for merge, nodes, _ in depths:
        sizes = np.array([merge.sums(size) for size in counted.sizes.values()])
        baseline, cell = np.nonzero(sizes)
        units.append(
            pl.DataFrame({"baseline": baseline, "node": nodes[cell], "size": sizes[baseline, cell]})
        )
        hits = merge(counted.hits)
        feature = hits.rows()
        cells.append(
            pl.DataFrame(
                {
                    "feature": feature,
                    "node": nodes[hits.columns],
                    "size": sizes[baseline_of[feature], hits.columns],
                    "hits": hits.hits.astype(np.int64),
                }
            )
        )
    return pl.concat(units), pl.concat(cells)


def node_moments(
    db: Database, counted: Counted, depths: Sequence[Cells], nodes: int
) -> pl.DataFrame:
    """A row for each query and node, in that order. A node without cases has zeros."""
    names = list(counted.sizes)
    baselines: Ints = np.array([names.index(name) for name in counted.baselines])
    features = pl.DataFrame({"feature": np.arange(len(baselines)), "baseline": baselines})
    units, cells = unit_counts(counted, depths)
    db.store.prepare("node_moments")
    found = db.store.read(
        "from temp.node_moments('given_features', 'given_units', 'given_cells')",
        given_features=features,
        given_units=units,
        given_cells=cells,
    )
    feature, node = np.divmod(np.arange(len(features) * nodes), nodes)
    grid = pl.DataFrame({"feature": feature, "node": node})
    return grid.join(found, grid.columns, "left", maintain_order="left").fill_null(0)
