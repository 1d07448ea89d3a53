"""An interval with the steps, sources and assumptions that it rests on."""

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from corpdb.logic.closure import Horn
from corpdb.logic.model import Conjunction, Partition, Statement, cited, conditional, spelled
from corpdb.stats import deriving, penaloza, pooling
from corpdb.stats.deriving import Interval, Loadings

_PROOF_WORK = 2_000_000


class Study(NamedTuple):
    """One input to an accumulation: a statement, or a derived interval as if it were a sample."""

    proportion: float
    size: float
    loadings: Loadings


class Assumption(NamedTuple):
    """Something that a step takes on trust. Its kind is `unbiased` or `independent`."""

    kind: str
    text: str


@dataclass(eq=False)
class Evidence:
    """An interval for `(head | body)`, and how it was reached."""

    head: Conjunction
    body: Conjunction
    step: str
    interval: Interval
    common: Interval
    """The same with every accumulation done under a common effect."""
    studies: list[Study] = field(default_factory=list)
    """What was accumulated; empty for an interval made in another way."""
    fit: pooling.Pooled | None = None
    parts: Sequence["Evidence"] = ()
    items: Sequence[Statement | Partition] = ()
    entailments: Sequence[tuple[Conjunction, Conjunction]] = ()
    assumption: Assumption | None = None
    remarks: Sequence[str] = ()

    @property
    def sources(self) -> set[Hashable]:
        """The studies behind it, each once."""
        return set(self.interval.loadings)

    def steps(self) -> list["Evidence"]:
        """Itself and all that it is made of, each once."""
        found, seen = [self], {self}
        for step in found:
            new = [part for part in dict.fromkeys(step.parts) if part not in seen]
            seen.update(new)
            found += new
        return found

    def assumptions(self) -> list[Assumption]:
        """All that is assumed on the way."""
        return list(dict.fromkeys(step.assumption for step in self.steps() if step.assumption))


def source_of(statement: Statement) -> Hashable:
    """What tells one study from another. A statement with no source is a study of its own."""
    return statement.source.casefold() if statement.source else id(statement)


def once_each(statements: Iterable[Statement]) -> tuple[list[Statement], list[Statement]]:
    """The largest statement from each source, and the rest."""
    best: dict[Hashable, Statement] = {}
    rest = []
    for statement in statements:
        rival = best.get(source_of(statement))
        if rival is None or statement.n_eff > rival.n_eff:
            best[source_of(statement)] = statement
        if rival is not None:
            rest.append(statement if statement.n_eff <= rival.n_eff else rival)
    return list(best.values()), rest


def _margined(interval: Interval) -> penaloza.Margined:
    return interval.estimate, interval.high - interval.estimate


@dataclass(frozen=True)
class Arithmetic:
    """The formulas of one method, at one level."""

    paper: bool
    level: float

    def _printed(self, margined: penaloza.Margined, loadings: Iterable[Loadings]) -> Interval:
        """The paper's formulas use no covariances, so only the sources' names are kept."""
        p, margin = margined
        return Interval(p, p - margin, p + margin, {key: 0 for each in loadings for key in each})

    def accumulate(self, head: Conjunction, body: Conjunction, studies: list[Study]) -> Evidence:
        """Pool studies that share no source."""
        sizes = [study.size for study in studies]
        hits = [study.proportion * study.size for study in studies]
        loadings = [study.loadings for study in studies]
        step = "stated" if len(studies) == 1 else f"{len(studies):,} studies accumulated"
        if self.paper:
            interval = self._printed(penaloza.accumulate(hits, sizes, self.level), loadings)
            return Evidence(head, body, step, interval, interval, studies)
        effects, errors = pooling.logits(hits, sizes)
        fit = pooling.pool(effects, errors, self.level, logit=True).as_proportions()

        def blend(tau2: float) -> Loadings:
            return deriving.combine(loadings, np.sqrt(pooling.weights(errors, tau2)).tolist())[1]

        random, common = Interval(*fit[:3], blend(fit.tau2)), Interval(*fit[3:6], blend(0))
        return Evidence(head, body, step, random, common, studies, fit)

    def stated(self, head: Conjunction, body: Conjunction, given: Sequence[Statement]) -> Evidence:
        """Pool statements, however each of them spells the quantity."""
        used, repeats = once_each(given)
        studies = [Study(each.proportion, each.n_eff, {source_of(each): 1}) for each in used]
        spellings = dict.fromkeys((each.head, each.body) for each in used)
        return replace(
            self.accumulate(head, body, studies),
            items=used,
            entailments=[pair for each in spellings for pair in equivalence(head, body, *each)],
            remarks=[f"{cited(each)} is left out: its source is counted." for each in repeats],
        )

    def studies(self, evidence: Evidence) -> list[Study]:
        """What an interval brings to a further accumulation."""
        return evidence.studies or [self.as_study(evidence.interval)]

    def as_study(self, interval: Interval) -> Study:
        """An interval as one sample that would give it."""
        p, margin = _margined(interval)
        if self.paper:
            size = penaloza.size(p, max(margin, 1e-9), self.level)
        else:
            size = deriving.equivalent_size(interval, penaloza.z_value(self.level))
        return Study(p, size if interval.loadings else math.inf, interval.loadings)

    def derive(
        self,
        head: Conjunction,
        body: Conjunction,
        step: str,
        parts: Sequence[Evidence],
        shares: Sequence[float] | None = None,
    ) -> Evidence:
        """The mixture of `parts` in `shares`; with no shares, their product."""

        def joined(intervals: list[Interval]) -> Interval:
            if not self.paper:
                return (
                    deriving.mixture(intervals, shares) if shares else deriving.product(intervals)
                )
            given = list(map(_margined, intervals))
            return self._printed(
                penaloza.mixture(given, shares, self.level)
                if shares
                else reduce(penaloza.product, given),
                [interval.loadings for interval in intervals],
            )

        interval = joined([part.interval for part in parts])
        remarks = []
        if sum(len(part.sources) for part in parts) > len(interval.loadings) > 0:
            treatment = "the paper's formula ignores that" if self.paper else "its error is shared"
            remarks = [f"Some of these parts have a source in common, and {treatment}."]
        common = joined([part.common for part in parts])
        return Evidence(head, body, step, interval, common, parts=parts, remarks=remarks)


def equivalence(
    head: Conjunction, body: Conjunction, other_head: Conjunction, other_body: Conjunction
) -> list[tuple[Conjunction, Conjunction]]:
    """The entailments by which two spellings are the same quantity."""
    return [
        (body, other_body),
        (other_body, body),
        (body | head, other_head),
        (other_body | other_head, head),
    ]


class Line(NamedTuple):
    """A line of a derivation. Its kind is `step`, `statement`, `rule`, `assumption`..."""

    depth: int
    kind: str
    text: str


def derivation(evidence: Evidence, horn: Horn) -> list[Line]:
    """Every step from the answer down, with its statements, rules and assumptions."""
    shown: set[Evidence] = set()
    proofs_left = max(10, _PROOF_WORK // (len(horn.rules) + 1))

    def rules(step: Evidence) -> Iterator[str]:
        nonlocal proofs_left
        for given, wanted in dict.fromkeys(step.entailments):
            if wanted <= given:
                continue
            proofs_left -= 1
            if proofs_left < 0:
                yield f"{spelled(given)} -> {spelled(wanted - given)} (entailed)"
            else:
                yield from map(cited, horn.proof(given, wanted) or ())

    def lines(step: Evidence, depth: int) -> Iterator[Line]:
        p, low, high, _ = step.interval
        bounds = f" [{low:.4g}, {high:.4g}]" if low < high else ""
        how = "as above" if step in shown else step.step
        yield Line(depth, "step", f"{conditional(step.head, step.body)} = {p:.4g}{bounds}: {how}")
        if step in shown:
            return
        shown.add(step)
        if step.assumption:
            yield Line(depth + 1, "assumption", step.assumption.text)
        for item in step.items:
            yield Line(depth + 1, type(item).__name__.lower(), cited(item))
        yield from (Line(depth + 1, "rule", text) for text in dict.fromkeys(rules(step)))
        yield from (Line(depth + 1, "remark", text) for text in step.remarks)
        for part in step.parts:
            yield from lines(part, depth + 1)

    return list(lines(evidence, 0))
