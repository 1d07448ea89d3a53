"""Tests of each interval against the others, and of subpopulations against their populations."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy

from corpdb.arrays import Floats
from corpdb.errors import listing
from corpdb.logic.closure import bits
from corpdb.logic.evidence import Arithmetic, Evidence, Study, once_each, source_of
from corpdb.logic.index import Index, Quantity
from corpdb.logic.inference import Reasoner, SearchLimitError
from corpdb.logic.model import Statement, cited, conditional
from corpdb.stats import deriving, penaloza, pooling

MOST_POPULATIONS = 5
"""A subpopulation is tested against this many of the nearest populations around it."""


class Comparison(NamedTuple):
    """Two figures that should agree. The reference is the one that is trusted."""

    check: str
    subject: str
    line: int | None
    against: str
    estimate: float
    size: float
    reference: float
    reference_size: float
    reference_df: float = np.inf


def compared(check: str, statement: Statement, against: str, *reference: float) -> Comparison:
    """A statement beside a reference: its proportion, size and perhaps degrees of freedom."""
    own = statement.proportion, statement.n_eff
    return Comparison(check, str(statement), statement.line, against, *own, *reference)


class Audit:
    """Finds what can be compared in a knowledge base."""

    def __init__(self, index: Index, paper: bool) -> None:
        self.index, self.arithmetic = index, Arithmetic(paper, 0.95)
        self.reasoner = Reasoner(index, self.arithmetic)
        self.notes: list[str] = []
        self._totals: dict[Quantity, Study] = {}
        self._quantities = [
            quantity
            for quantity in index.quantities.values()
            if quantity.statements and quantity.population != quantity.event
        ]

    def comparisons(self) -> list[Comparison]:
        """Every test that the base allows."""
        found = [each for quantity in self._quantities for each in self._against_others(quantity)]
        try:
            found.extend(self._against_derived())
        except SearchLimitError:
            self.notes.append(
                "The search for derivations passed its limit, so some statements were not "
                "tested against mixtures and chains."
            )
        return [*found, *self._against_populations()]

    def _against_others(self, quantity: Quantity) -> Iterator[Comparison]:
        statements = once_each(quantity.statements)[0]
        if len(statements) == 2:
            # The default test is the same both ways round.
            for one, other in (statements[::-1], statements)[: 2 if self.arithmetic.paper else 1]:
                yield compared("refuted", one, cited(other), other.proportion, other.n_eff)
        if len(statements) <= 2:
            return
        sizes = np.array([statement.n_eff for statement in statements])
        hits = np.array([statement.proportion for statement in statements]) * sizes
        if self.arithmetic.paper:
            rest = np.maximum(sizes.sum() - sizes, sizes.min())
            expected = ((hits.sum() - hits) / rest).clip(0, 1)
        else:
            effects, variances = pooling.predicted_by_others(*pooling.logits(hits, sizes))
            expected = scipy.special.expit(effects)
            rest = 1 / (variances * expected * scipy.special.expit(-effects))
        against = f"the other {len(statements) - 1:,} studies"
        for statement, p, size in zip(statements, expected.tolist(), rest.tolist(), strict=True):
            yield compared("refuted", statement, against, p, size)

    def _against_derived(self) -> Iterator[Comparison]:
        for quantity in self._quantities:
            found = self.reasoner.share(quantity)
            found = found or self.reasoner.derived(quantity.head, quantity.body)
            if found:
                study, sources = self.arithmetic.as_study(found.interval), found.sources
                against = _described(found)
                for statement in once_each(quantity.statements)[0]:
                    if source_of(statement) not in sources:
                        yield compared("refuted", statement, against, study.proportion, study.size)

    def _total(self, quantity: Quantity) -> Study:
        if quantity not in self._totals:
            first, *others = quantity.statements
            total = Study(first.proportion, first.n_eff, {})
            if others:
                stated = self.arithmetic.stated(quantity.head, quantity.body, quantity.statements)
                total = self.arithmetic.as_study(stated.interval)
            self._totals[quantity] = total
        return self._totals[quantity]

    def _against_populations(self) -> Iterator[Comparison]:
        classes = self.index.classes
        by_head: dict[int, dict[int, Quantity]] = defaultdict(dict)
        for quantity in self._quantities:
            for statement in quantity.statements:
                by_head[classes[statement.head]][quantity.population] = quantity
        for quantities in by_head.values():
            untested = sum(1 << place for place in quantities)
            tests = dict.fromkeys(quantities, 0)
            for wider in sorted(
                quantities.values(), key=lambda q: classes.below(q.body).bit_count()
            ):
                for place in bits(classes.below(wider.body) & untested):
                    narrower = quantities[place]
                    if narrower is wider:
                        continue
                    tests[place] += 1
                    if tests[place] == MOST_POPULATIONS:
                        untested ^= 1 << place
                    yield Comparison(
                        "biased",
                        conditional(narrower.head, narrower.body),
                        narrower.statements[0].line,
                        conditional(wider.head, wider.body),
                        *self._total(narrower)[:2],
                        *self._total(wider)[:2],
                    )


def _described(evidence: Evidence) -> str:
    inputs = [conditional(part.head, part.body) for part in evidence.parts]
    return f"{evidence.step}: {listing(dict.fromkeys(inputs or map(cited, evidence.items)))}"


def tested(comparisons: list[Comparison], paper: bool) -> tuple[Floats, Floats]:
    """The z and the two-sided p-value of each comparison; NaN where the paper has no test."""
    p1, n1, p2, n2, df = np.array([each[4:] for each in comparisons], np.float64).reshape(-1, 5).T
    if paper:
        found = [
            penaloza.refutation(_margined(b, size_b), _margined(a, size_a))
            for a, size_a, b, size_b in zip(p1, n1, p2, n2, strict=True)
        ]
        z = np.array(found, np.float64)
        return z, 2 * scipy.special.ndtr(-np.abs(z))
    z = deriving.two_sample_z(p1, n1, p2, n2)
    # Satterthwaite's degrees of freedom, for a reference whose variance comes from few texts.
    return z, 2 * scipy.special.stdtr(df * (1 + np.where(df < np.inf, n2, 0) / n1) ** 2, -np.abs(z))


def _margined(proportion: float, size: float) -> penaloza.Margined:
    if size == np.inf:
        return proportion, 0
    return penaloza.accumulate([proportion * size], [size])
