"""Questions to a knowledge base of rules and intervals."""

from collections.abc import Iterable
from contextlib import ExitStack
from itertools import groupby
from typing import Annotated, Any

import numpy as np
import polars as pl

from corpdb.analyses.meta_bases import as_tables, load_base, stored_tables
from corpdb.analyses.meta_corpora import Request, corpus_rates, opened
from corpdb.analyses.meta_studies import Studies
from corpdb.analyses.meta_tables import (
    Encoding,
    Method,
    bare,
    pooled_table,
    study_table,
    width_notes,
)
from corpdb.errors import DataError, UsageError, listing, unknown
from corpdb.logic.audit import Audit, Comparison, compared, tested
from corpdb.logic.evidence import Arithmetic, Evidence, Line, derivation
from corpdb.logic.index import Index
from corpdb.logic.inference import ASSUMPTIONS, TIERS, Allowed, Reasoner, SearchLimitError
from corpdb.logic.model import Conjunction, KnowledgeBase, Statement, cited, conditional
from corpdb.logic.parser import parse_question, parse_rule
from corpdb.options import About, Level, Names, Of, Unit, Where, names
from corpdb.resources import collector_paused
from corpdb.result import Result, command
from corpdb.stats.adjust import adjusted
from corpdb.store.database import Database

Base = Annotated[
    Any, About("A knowledge base: a text file, a table, or a database that holds one.", "KB", str)
]
Corpus = Annotated[Any, About("A corpus database in which to measure --query.", "DB", str)]
CorpusQuery = Annotated[str | None, About("What to count in --corpus.", "QUERY")]

_LINES_SHOWN = 30
_NAMES_COMPARED = 2_000
_FINDINGS = {
    **dict.fromkeys(("finding", "subject"), pl.String),
    "line": pl.Int64,
    "against": pl.String,
    **dict.fromkeys(("estimate", "reference", "z", "p_value", "p_adjusted"), pl.Float64),
    "note": pl.String,
}


def _unknown_names(base: KnowledgeBase, asked: Iterable[str]) -> list[str]:
    known = base.properties()
    return [
        unknown("property", name, sorted(known))
        if len(known) <= _NAMES_COMPARED
        else f"There is no property {name!r}."
        for name in sorted(set(asked) - known)[:5]
    ]


def _inconsistency(index: Index) -> list[str]:
    if not index.clashes:
        return []
    first = index.explain(index.clashes[0])
    return [f"The knowledge base is inconsistent; `meta check` lists every clash. {first}"]


def _measured(corpus: Any, request: Request | None, notes: list[str]) -> dict[str, Any] | None:
    """A corpus's rate, with its name in `source`."""
    if corpus is None or request is None:
        return None
    with ExitStack() as stack:
        db = opened(corpus, stack)
        [row] = corpus_rates(db, request, notes).to_dicts()
    if row["n_eff"] is None:
        raise DataError(f"The rate of {request.query!r} has no interval ({row['note']}).", db.path)
    return row | {"source": db.path.name}


def _request(
    corpus: Any, query: str | None, of: str | None, where: str | None, unit: Names
) -> Request | None:
    if corpus is not None and query is not None:
        return Request(query, of, where, unit)
    if any(given is not None for given in (corpus, query, of, where, unit)):
        raise UsageError("To bring in a corpus, give both --corpus DB and --query QUERY.")
    return None


def _as_text(lines: list[Line]) -> str:
    """A derivation, indented, with very long lists cut short."""
    shown = []
    for (depth, kind), run in groupby(lines, lambda line: line[:2]):
        texts = [line.text for line in run]
        if len(texts) > _LINES_SHOWN:
            texts[_LINES_SHOWN:] = [f"and {len(texts) - _LINES_SHOWN:,} more"]
        opening = {"assumption": "assuming that ", "rule": "rule "}.get(kind, "")
        shown += ["  " * depth + opening + text for text in texts]
    return "\n".join(shown)


def _refusal(
    reasoner: Reasoner, head: Conjunction, body: Conjunction, allowed: Allowed
) -> tuple[str, str | None]:
    """Why there is no answer, and the assumptions that would give one."""
    asked = conditional(head, body)
    try:
        found = reasoner.ask(head, body, TIERS[-1]) if allowed != TIERS[-1] else None
    except SearchLimitError:
        return f"{asked} cannot be derived without further assumptions.", None
    if found is None:
        return f"{asked} cannot be derived from this knowledge base, under any assumption.", None
    needed = found.assumptions()
    needs = ",".join(kind for kind in ASSUMPTIONS if any(each.kind == kind for each in needed))
    texts = listing([each.text for each in needed if each.kind not in allowed])
    return f"{asked} cannot be derived without --assume {needs}: that {texts}.", needs


def _forest(found: Evidence, paper: bool, level: float) -> dict[str, pl.DataFrame]:
    """The studies behind an answer that accumulates statements."""
    while len(found.parts) == 1:
        found = found.parts[0]
    used = [item for item in found.items if isinstance(item, Statement)]
    if not used:
        return {}
    sizes = np.array([each.n_eff for each in used])
    labels = [each.source or (f"line {each.line}" if each.line else str(each)) for each in used]
    studies = Studies.of_counts(labels, sizes * [each.proportion for each in used], sizes)
    return {"studies": study_table(studies, found.fit.tau2 if found.fit else 0, paper, level)}


@command
@collector_paused()
def meta_ask(
    kb: Base,
    question: Annotated[str, About("The share of x that has y, written 'y | x'.", "QUESTION")],
    *,
    assume: Annotated[
        Names, About("What may be assumed: unbiased, independent, or both.", "A,B", str)
    ] = None,
    method: Method = "robust",
    level: Level = 0.95,
    corpus: Corpus = None,
    query: CorpusQuery = None,
    of: Of = None,
    where: Where = None,
    unit: Unit = None,
    encoding: Encoding = None,
) -> Result:
    """Derive an interval from a knowledge base, and show how.

    Statements of the same quantity are accumulated. Where there are none, mixtures and chains are
    tried, then subpopulations and conjunctions if --assume allows. No study counts twice. With
    --corpus, the corpus's rate is one more study of the question.

    Example:
        corpdb meta ask '(y | x): 0.24 +- 0.084' 'y | x' --level 0.99
    """
    head, body = parse_question(question)
    allowed, paper = frozenset(name.lower() for name in names(assume)), method == "penaloza"
    for name in sorted(allowed.difference(ASSUMPTIONS)):
        raise UsageError(unknown("assumption", name, ASSUMPTIONS))
    request, notes = _request(corpus, query, of, where, unit), list[str]()
    base = load_base(kb, encoding, notes)
    if rate := _measured(corpus, request, notes):
        study = Statement(head, body, rate["source"], estimate=rate["estimate"], size=rate["n_eff"])
        base = KnowledgeBase([*base.items(), study], base.name)
    index = Index(base)
    reasoner = Reasoner(index, Arithmetic(paper, level))
    if reasoner.overlap(body):
        raise DataError(f"{conditional(head, body)} is about cases in two parts of a partition.")
    found = reasoner.ask(head, body, allowed)
    fit, needs, details = bare([np.nan] * 3, [np.nan] * 3, 0), None, {}
    if found is None:
        text, needs = _refusal(reasoner, head, body, allowed)
        notes += [text, *_unknown_names(base, head | body)]
    else:
        _refuse_clashes(index, found)
        lines = derivation(found, index.horn)
        text = _as_text(lines)
        fit = found.fit or bare(found.interval, found.common, 0)
        fit = fit._replace(studies=len(found.sources))
        notes += dict.fromkeys(n for s in found.steps() if s.fit for n in width_notes(s.fit))
        if fit.conf_low < 0 or fit.conf_high > 1:
            notes.append("The paper's formula reaches outside [0, 1] here; the default does not.")
        steps = pl.DataFrame(lines, list(Line._fields), orient="row")
        details = {"derivation": steps, **_forest(found, paper, level)}
    assumed = ",".join(sorted({each.kind for each in found.assumptions()})) if found else ""
    table = pooled_table([fit], question=[conditional(head, body)[1:-1]]).with_columns(
        assumed=pl.lit(assumed or None, pl.String),
        needs=pl.lit(needs, pl.String),
        derivation=pl.lit(text),
    )
    info = {"scale": "identity" if paper else "logit"}
    return Result(table, [*notes, *_inconsistency(index)], info, details)


def _refuse_clashes(index: Index, found: Evidence) -> None:
    """An answer must not rest on a quantity on which the base contradicts itself."""
    if not index.clashes:
        return
    steps, find = found.steps(), index.classes.find
    used = {id(item) for step in steps for item in step.items}
    for step in steps:
        if quantity := index.quantities.get((find(step.body), find(step.body | step.head))):
            used.update(map(id, quantity.statements))
    for clash in index.clashes:
        if id(clash.item) in used or (clash.entailment is None and id(clash.against) in used):
            raise DataError(f"It is inconsistent. {index.explain(clash)}", index.base.name)


@command
@collector_paused()
def meta_entails(
    kb: Base,
    rule: Annotated[str, About("A rule, written 'a & b -> c'.", "RULE")],
    *,
    encoding: Encoding = None,
) -> Result:
    """Whether a rule follows from the rules of a knowledge base, and by which.

    Example:
        corpdb meta entails 'parent -> adult' 'parent & voter -> adult'
    """
    asked, notes = parse_rule(rule), list[str]()
    index = Index(load_base(kb, encoding, notes))
    proof = index.horn.proof(asked.body, asked.head)
    if proof is None:
        notes += _unknown_names(index.base, asked.body | asked.head)
    lines = [Line(0, "step", cited(step)) for step in proof or ()]
    text = None if proof is None else _as_text(lines) or "Its head is part of its body."
    table = pl.DataFrame(
        {"rule": [str(asked)], "entailed": [proof is not None], "derivation": [text]},
        schema_overrides={"derivation": pl.String},
    )
    steps = pl.DataFrame(lines, dict(zip(Line._fields, (int, str, str), strict=True)), orient="row")
    return Result(table, [*notes, *_inconsistency(index)], details={"derivation": steps})


def _against_corpus(index: Index, about: str | None, rate: dict[str, Any]) -> list[Comparison]:
    stated = [quantity for quantity in index.quantities.values() if quantity.statements]
    chosen = stated
    if about is not None:
        head, body = parse_question(about)
        key = index.classes.find(body), index.classes.find(body | head)
        chosen = [quantity for quantity in stated if (quantity.population, quantity.event) == key]
    if len(chosen) != 1:
        choices = listing(conditional(quantity.head, quantity.body) for quantity in stated)
        raise UsageError(
            "Say with --about 'y | x' which of the stated quantities the corpus measures: "
            f"{choices or 'there are none'}."
        )
    against = f"{rate['query']} in {rate['source']}"
    return [
        compared("refuted", statement, against, rate["estimate"], rate["n_eff"], rate["df"])
        for statement in chosen[0].statements
    ]


@command
@collector_paused()
def meta_check(
    kb: Base,
    *,
    all: Annotated[bool, About("List every test, not only those that find something.")] = False,
    method: Method = "robust",
    level: Level = 0.95,
    corpus: Corpus = None,
    query: CorpusQuery = None,
    about: Annotated[
        str | None, About("Which quantity --query measures, written 'y | x'.", "QUESTION")
    ] = None,
    of: Of = None,
    where: Where = None,
    unit: Unit = None,
    encoding: Encoding = None,
) -> Result:
    """Find contradictions, intervals that the others refute, and biased subpopulations.

    Each finding has the probability of so large a gap by chance, adjusted by Holm's method for
    the number of tests. With --corpus, published figures are also tested against a corpus.

    Example:
        corpdb meta check '(y | x): 30% +- 2%' --corpus demo.duckdb --query shall --of 'shall|will'
    """
    request, notes = _request(corpus, query, of, where, unit), list[str]()
    if about is not None and request is None:
        raise UsageError("--about needs --corpus DB and --query QUERY.")
    index, paper = Index(load_base(kb, encoding, notes)), method == "penaloza"
    rate, audit = _measured(corpus, request, notes), Audit(index, paper)
    asked = _against_corpus(index, about, rate) if rate else []
    comparisons = [*asked, *audit.comparisons()]
    z, p_values = tested(comparisons, paper)
    p_adjusted = adjusted(p_values, "none" if paper else "holm")
    found = p_adjusted < 1 - level
    proved = 10 + 2_000_000 // (len(index.horn.rules) + 1)
    rows: list[tuple[Any, ...]] = [
        (
            *("inconsistent", str(clash.item), clash.item.line),
            index.opponents(clash) or None if number < proved else "the rules",
            *(getattr(clash.item, "proportion", None), None, None, 0, 0, clash.reason),
        )
        for number, clash in enumerate(index.clashes)
    ]
    for at in np.lexsort((-np.abs(z), p_adjusted)).tolist():
        if found[at] or all or at < len(asked):
            test = comparisons[at]
            note = "The intervals overlap." if np.isnan(z[at]) else None
            figures = test.estimate, test.reference, z[at], p_values[at], p_adjusted[at]
            rows.append((test.check if found[at] else "compatible", *test[1:4], *figures, note))
    kinds = [row[0] for row in rows]
    notes.append(
        f"The knowledge base is {'inconsistent' if index.clashes else 'consistent'}. Tests: "
        f"{len(comparisons):,}; refuted: {kinds.count('refuted'):,}; biased: "
        f"{kinds.count('biased'):,}."
    )
    return Result(
        pl.DataFrame(rows, _FINDINGS, orient="row"),
        [*notes, *audit.notes],
        {"consistent": not index.clashes, "tests": len(comparisons)},
    )


@command
def meta_store(
    db: Database,
    kb: Base,
    *,
    replace: Annotated[bool, About("Replace the knowledge base that is there.")] = False,
    encoding: Encoding = None,
) -> Result:
    """Keep a knowledge base in a corpus database.

    It becomes the tables kb_rules, kb_statements and kb_partitions, which SQL can query. The other
    meta commands then take the database in place of the file.

    Example:
        corpdb meta store demo.duckdb '(shall | modal): 24/100' --replace
    """
    notes: list[str] = []
    base = load_base(kb, encoding, notes)
    notes += _inconsistency(Index(base))
    tables = as_tables(base)
    with db.store.transaction():
        if not replace and (there := stored_tables(db)):
            raise DataError(f"It already has {listing(there)}. --replace overwrites them.", db.path)
        for name, frame in tables.items():
            db.store.run(f"create or replace table {name} as from new_rows", new_rows=frame)
    rows = {"table": list(tables), "rows": [len(frame) for frame in tables.values()]}
    return Result(pl.DataFrame(rows), notes)
