"""One HTML file that a co-author can read without corpdb."""

import os
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import polars as pl

from corpdb.analyses.collocates import collocates
from corpdb.analyses.keywords import keywords
from corpdb.analyses.kwic import kwic
from corpdb.analyses.rate import Queries, rate
from corpdb.analyses.word_lines import word_lines
from corpdb.counting.selection import MISSING, Selection
from corpdb.errors import DataError, UsageError
from corpdb.options import (
    SEED,
    About,
    Level,
    Names,
    Of,
    Resamples,
    Seed,
    Unit,
    Where,
    names,
    parameters,
)
from corpdb.progress import progress
from corpdb.result import Result, command
from corpdb.store.database import Database
from corpdb.store.scripts import identifier, literal

if TYPE_CHECKING:
    from corpdb.output.page import Concordance, Section

MOST_QUERIES = 50
MOST_GROUPS = 30
CONTEXT = 6
SPAN = 5


@command
def report(
    db: Database,
    queries: Queries,
    *,
    output: Annotated[
        str | os.PathLike[str], About("The HTML file to write.", "FILE", Path)
    ] = "report.html",
    title: Annotated[str | None, About("The heading. Default: the database's name.")] = None,
    of: Of = None,
    by: Annotated[
        Names,
        About("The levels of the hierarchy; '' for none. Default: the corpus's own.", "A,B", str),
    ] = None,
    target: Annotated[
        str | None,
        About("Give keywords for these texts. Default: each group of the top level.", "CONDITION"),
    ] = None,
    where: Where = None,
    unit: Unit = None,
    level: Level = 0.95,
    words: Annotated[int, About("Rows in each table of words.", least=1, most=500)] = 25,
    lines: Annotated[
        int, About("Concordance lines per word; 0 quotes no running text.", least=0, most=500)
    ] = 15,
    resamples: Resamples = 1000,
    seed: Seed = SEED,
) -> Result:
    """Write one self-contained HTML page on a corpus and some queries.

    It shows the corpus's make-up, each query's rates, the texts that weigh most on them, its
    collocates, and the keywords of each group. Tables sort and filter, and a click on a word
    shows its concordance lines. It ends with the methods and the commands that reproduce it.

    Example:
        corpdb report demo.duckdb government war --output report.html
    """
    from corpdb.output import files, methods, page

    asked = list(dict.fromkeys([queries] if isinstance(queries, str) else queries))
    if not 1 <= len(asked) <= MOST_QUERIES:
        raise UsageError(f"A report takes 1 to {MOST_QUERIES} queries, not {len(asked):,}.")
    path = files.check_target(output, [db.path])
    if path.suffix.lower() not in (".html", ".htm") and not files.is_stream(path):
        raise UsageError(f"A report's file must end in .html, unlike {path}.")
    levels = db.levels() if by is None else names(by)
    study = _Study(db, where, unit, level, words, lines if db.has_tokens else 0, resamples, seed)
    rates = [
        study.run(rate, query, of=of, by=",".join(levels), **study.sampling) for query in asked
    ]
    groups = {target: target} if target else study.groups(levels[:1])
    with progress("Writing the report", len(asked) + len(groups)) as advance:
        summary, corpus = study.corpus(rates[0], levels)
        sections = [corpus, *(study.query(found, advance) for found in rates)]
        sections += study.keywords(groups, advance, must=target is not None)
    study.quote()
    options = {"output": path.name, "title": title, "of": of, "target": target}
    options |= {"by": by if by is None else ",".join(levels)}
    counts = {"words": words, "lines": lines, "resamples": resamples, "seed": seed}
    whole = _command_line(db, report, asked, options | study.sampling | counts)
    text, references = methods.describe(study.results)
    heading = title or f"Report on {db.path.stem}"
    html = page.render(
        page.Page(heading, summary, sections, text, references, [whole, "", *study.commands])
    )
    with files.replacing(path, [db.path]) as draft:
        draft.write_text(html, "utf-8")
    table = pl.DataFrame({"file": [str(path)], "queries": [len(asked)], "groups": [len(groups)]})
    return Result(table, study.notes)


def _command_line(
    db: Database, function: Callable[..., Result], queries: list[str], options: dict[str, Any]
) -> str:
    """The command that repeats a call, without its defaults or the path of the user's folders."""
    defaults = {p.name: p.default for p in parameters(function)}
    given = [
        word
        for name, value in options.items()
        if value is not None and value != defaults[name]
        for word in (f"--{name}", str(value))
    ]
    arguments = [db.path.name, *queries]
    dashed = any(argument.startswith("-") for argument in arguments)
    rest = [*given, "--", *arguments] if dashed else [*arguments, *given]
    return " ".join(map(_quoted, ["corpdb", function.__name__, *rest]))


def _quoted(word: str) -> str:
    """A word for the shell; in double quotes where that is safe and reads better."""
    plain = "'" in word and not any(special in word for special in '"$`\\!')
    return f'"{word}"' if plain else shlex.quote(word)


@dataclass
class _Study:
    """Runs the analyses of a report, and remembers what it ran."""

    db: Database
    where: str | None
    unit: Names
    level: float
    words: int
    lines: int
    resamples: int
    seed: int
    commands: list[str] = field(default_factory=list)
    results: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unquoted: dict[tuple[str | None, str | None], dict[str, "Concordance"]] = field(
        default_factory=dict
    )
    """For a condition and perhaps a node, the words' concordances that have no lines yet."""

    @property
    def sampling(self) -> dict[str, Any]:
        """The options that all the statistics share."""
        return {
            "where": self.where,
            "unit": ",".join(names(self.unit)) or None,
            "level": self.level,
        }

    def run(self, function: Callable[..., Result], *queries: str, **options: Any) -> Result:
        """Run an analysis, and keep its command line and its `info`."""
        result = function(self.db, *queries, **options)
        self.commands.append(_command_line(self.db, function, list(queries), options))
        self.results.append(result.info)
        return result

    def groups(self, columns: list[str]) -> dict[str, str]:
        """The name and the SQL condition of each of the largest groups of one column."""
        if not columns:
            return {}
        selection = Selection(self.db, self.where, columns=columns)
        name = selection.column(columns[0])
        found = selection.frame.select(value=pl.col(name)).group_by("value").len()
        if len(found) > MOST_GROUPS:
            self.notes.append(
                f"Keywords are for the {MOST_GROUPS} groups of {name} with most texts, of "
                f"{len(found):,}. --target chooses another."
            )
        largest = found.sort("len", "value", descending=[True, False]).head(MOST_GROUPS)
        values = largest["value"].sort(nulls_last=True).to_list() if len(found) > 1 else []
        reserved = self.db.store.read(
            "select keyword_name from duckdb_keywords() where keyword_category != 'unreserved'"
        ).to_series()
        sql = name if name.isidentifier() and name.lower() not in reserved else identifier(name)
        return {
            MISSING if value is None else str(value): (
                f"{sql} is null" if value is None else f"{sql} = {literal(str(value))}"
            )
            for value in values
        }

    def corpus(self, first: Result, levels: list[str]) -> tuple[str, "Section"]:
        """A line on the corpus, and its make-up."""
        from corpdb.output import page, sections

        # Any query brings the sizes of its baseline, which for a plain word is the words.
        query = "a" if self.db.has_tokens else first["query"][0]
        sizes = rate(self.db, query, by=levels, where=self.where)
        whole = sizes.rows()[0]
        summary = f"{self.db.path.name}: {whole['texts']:,} texts, {whole['size']:,} "
        summary += whole["baseline"] + (f", where {self.where}" if self.where else "")
        return summary, page.Section("The corpus", [sections.make_up(sizes)])

    def _concordance(
        self, title: str, word: str, where: str | None, node: str | None = None
    ) -> "Concordance":
        from corpdb.output.page import Concordance

        empty = Concordance(title, "", word if node else "", [])
        return self.unquoted.setdefault((where, node), {}).setdefault(word, empty)

    def quote(self) -> None:
        """Find all words' lines together: in a large corpus, tokens and counts evict each other."""
        from corpdb.output import sections

        with progress("Finding lines", len(self.unquoted)) as advance:
            for (where, node), words in self.unquoted.items():
                selection, span = Selection(self.db, where), SPAN if node else CONTEXT
                found = word_lines(selection, list(words), node, span, self.lines, self.seed)
                for concordance, lines in zip(words.values(), found, strict=True):
                    sections.quote(concordance, lines)
                advance(1)

    def query(self, rates: Result, advance: Callable[[float], None]) -> "Section":
        """All that the report says of one query."""
        from corpdb.output import labels, page, sections

        query, parts = rates["query"][0], [sections.rates(rates)]

        def near(word: str) -> "Concordance":
            title = f"{labels.quoted(word)} within {SPAN} words of {labels.quoted(query)}"
            return self._concordance(title, word, self.where, query)

        if rates["hits"][0] and rates["texts"][0] > 1:
            parts.append(sections.weights(rates))
        if rates["hits"][0] and self.db.has_tokens:
            if self.lines:
                sample = {"sample": self.lines, "seed": self.seed, "where": self.where}
                found = self.run(kwic, query, left=CONTEXT, right=CONTEXT, columns="", **sample)
                parts.append(sections.examples(found))
            drawn = {"resamples": self.resamples, "seed": self.seed}
            found = self.run(collocates, query, **self.sampling | drawn)
            parts.append(sections.collocates(found, self.words, near if self.lines else None))
        advance(1)
        return page.Section(query, parts)

    def keywords(
        self, groups: dict[str, str], advance: Callable[[float], None], must: bool
    ) -> list["Section"]:
        """Each group against the rest. One that cannot be tested says why, unless it `must` be."""
        from corpdb.output import labels, page, sections

        def part(name: str, condition: str) -> page.Part:
            both = f"({self.where}) and ({condition})" if self.where else condition

            def lines(word: str) -> "Concordance":
                return self._concordance(f"{labels.quoted(word)} in {name}", word, both)

            advance(1)
            try:
                found = self.run(keywords, target=condition, top=self.words, **self.sampling)
            except DataError as error:
                if must:
                    raise
                return page.Part(name, notes=[str(error)])
            return sections.keywords(name, found, lines if self.lines else None, len(groups) <= 4)

        text = (
            "The words that each group uses more than the rest, ranked by the lower end of the "
            "Log Ratio's interval. Each 1 of Log Ratio is a doubling. A word with a large "
            "adjusted p may owe its place to a few texts."
            + (" Click a word for its lines." if self.lines else "")
        )
        parts = [part(name, condition) for name, condition in groups.items()]
        return [page.Section("Keywords", parts, text, folded=True)] if parts else []
