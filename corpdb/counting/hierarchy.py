"""Sums and variances for every node of a hierarchy, from the SQL that users see."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from corpdb.arrays import Floats, offsets
from corpdb.counting.queries import Counted
from corpdb.counting.selection import Cells, Selection
from corpdb.stats.moments import Moments, Sample
from corpdb.stats.sparse import Sparse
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


class NodeCounts:
    """Queries counted in every unit of every node. Results have a row for each query and node,
    in that order, and a node without cases has zeros.
    """

    def __init__(self, db: Database, counted: Counted, depths: Sequence[Cells], nodes: int) -> None:
        self.db, self.nodes = db, nodes
        self._baseline = np.array([list(counted.sizes).index(name) for name in counted.baselines])
        # Columns are the cells of all depths, once for each baseline.
        node = np.concatenate([cells.group for cells in depths])
        self._sizes = np.concatenate(
            [cells.merge.sums(size) for size in counted.sizes.values() for cells in depths]
        )
        self._groups = (np.arange(len(counted.sizes))[:, None] * nodes + node).ravel()
        firsts = offsets(np.array([cells.merge.width for cells in depths]))
        parts, rows = [], []
        for (merge, group, _), first in zip(depths, firsts, strict=False):
            query, node_of, cut = merge(counted.hits).split(group)
            columns = cut.columns + cut.spread(first + self._baseline[query] * len(node))
            parts.append(Sparse(cut.bounds, columns, cut.hits, len(self._sizes)))
            rows.append(query * nodes + node_of)
        found, filled = Sparse.stack(parts, len(self._sizes)), np.concatenate(rows)
        order, lengths = np.argsort(filled), np.zeros(len(self._baseline) * nodes, np.int64)
        lengths[filled] = found.lengths
        self.hits = replace(found.take(order), bounds=offsets(lengths))
        """For each row of the result, the units that have hits."""

    def sums(self, variances: bool) -> pl.DataFrame:
        """The columns of sql/node_sums.sql, or of sql/node_variances.sql."""
        used, hits = np.flatnonzero(self._sizes), self.hits
        baseline, node = np.divmod(self._groups[used], self.nodes)
        query, place = np.divmod(np.arange(len(hits), dtype=np.int32), self.nodes)
        macro = "node_variances" if variances else "node_sums"
        for name in ("node_sums", macro):
            self.db.store.prepare(name)
        found = self.db.store.read(
            f"from temp.{macro}('given_features', 'given_units', 'given_cells')",
            given_features=pl.DataFrame(
                {"feature": query[:: self.nodes], "baseline": self._baseline}
            ),
            given_units=pl.DataFrame(
                {"baseline": baseline, "node": node.astype(np.int32), "size": self._sizes[used]}
            ),
            given_cells=pl.DataFrame(
                {
                    "feature": hits.spread(query),
                    "node": hits.spread(place),
                    "size": self._sizes.take(hits.columns),
                    "hits": hits.hits.astype(np.int64),
                }
            ),
        )
        columns = {"feature": query, "node": place}
        rows = found["feature"].to_numpy() * self.nodes + found["node"].to_numpy()
        for column in found.drop("feature", "node"):
            values = column.to_numpy()
            columns[column.name] = np.zeros(len(hits), values.dtype)
            columns[column.name][rows] = values
        return pl.DataFrame(columns)

    def moments(self) -> Moments:
        """The jackknife's sums."""
        group = (self._baseline[:, None] * self.nodes + np.arange(self.nodes)).ravel()
        return Sample(self._sizes, self._groups).moments(self.hits, group)

    def rates(self, row: int, texts: int) -> Floats:
        """The rate in each of the `texts` units of one row."""
        found = self.hits.take(np.array([row]))
        return np.append(found.hits / self._sizes[found.columns], np.zeros(texts - len(found.hits)))
