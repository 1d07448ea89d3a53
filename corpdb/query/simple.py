"""Simple queries: words, phrases, `*` and `|`, split into tokens as the corpus was."""

import re
from collections.abc import Iterable
from itertools import product

import polars as pl

from corpdb.errors import QueryError
from corpdb.folding import fold, folded
from corpdb.query import tree
from corpdb.readers.tokeniser import split_words
from corpdb.store.database import Database, kept

GROUP = r"\([^()]*\|[^()]*\)"
MAX_PHRASES = 10_000
# Where taggers commonly split what a plain tokeniser keeps whole: do|n't, it|'s, l'|eau, e|-|mail.
CLITICS = (r"(?=n't\b)", r"(?=')", r"(?<=')")
A_WORD = r".*[\p{L}\p{N}].*"


def _form_ids(db: Database, among: list[str] | None) -> dict[str, int]:
    names = db.features()["feature"]
    found = (names.is_not_null() if among is None else names.is_in(among)).arg_true()
    found = found.filter(
        ~found.is_in(db.named_features()["feature_id"].cast(found.dtype).implode())
    )
    return dict(zip(names.gather(found).to_list(), found.to_list(), strict=True))


_kept_form_ids = kept(_form_ids)


def known_forms(db: Database, forms: Iterable[str]) -> dict[str, int]:
    """The feature id of each of these lower-cased forms that the corpus has."""
    if not db.indexed:
        return _form_ids(db, list(forms))
    known = _kept_form_ids(db, None)
    return {form: known[form] for form in forms if form in known}


def parse(db: Database, query: str) -> tree.Node:
    """Turn a simple query into a tree."""
    language = db.setting("language")
    if pattern := re.search(r"(?<=\w)\.[*+]|\.[*+](?=\w)", query):
        raise QueryError(
            "In a simple query * stands for any letters, as in free*. A regular expression goes in "
            'double quotes, as in "free.*".',
            query,
            pattern.start(),
        )
    phrases = _phrases(query)
    chunks = list({chunk for phrase in phrases for chunk in (*phrase, " ".join(phrase))})
    lower = folded(chunks, language)
    known = known_forms(db, lower.values())
    splits = {
        chunk: _splits(chunk, lower[chunk], language)
        for chunk in chunks
        if " " not in chunk and not (chunk.isalnum() and lower[chunk] in known)
    }
    if splits:
        known |= known_forms(db, {p for ways in splits.values() for way in ways for p in way})

    def chunk_tree(chunk: str) -> tree.Node:
        ways = splits.get(chunk, [(lower[chunk],)])
        viable = [way for way in ways if all("*" in p or p in known for p in way)] or ways[:1]
        return _choice([_sequence([_token(piece) for piece in way]) for way in viable])

    spaced = [" ".join(phrase) for phrase in phrases if len(phrase) > 1]
    return _choice(
        [_sequence([chunk_tree(chunk) for chunk in phrase]) for phrase in phrases]
        + [_token(lower[form]) for form in spaced if lower[form] in known]
    )


def _phrases(query: str) -> list[list[str]]:
    """The alternatives as lists of words, with groups such as `(of|for)` written out."""
    if query.strip() == "|":
        return [["|"]]
    phrases: list[list[str]] = []
    at = 0
    for alternative in re.findall(rf"((?:{GROUP}|[^|])*)\|", f"{query}|"):
        parts = re.split(f"({GROUP})", alternative)
        options = [part[1:-1].split("|") if i % 2 else [part] for i, part in enumerate(parts)]
        for pieces in product(*options):
            phrases.append("".join(pieces).split())
            if not phrases[-1]:
                raise QueryError("A word is missing here.", query, min(at, len(query)))
            if len(phrases) > MAX_PHRASES:
                raise QueryError(f"A query can have at most {MAX_PHRASES:,} alternatives.")
        at += len(alternative) + 1
    return phrases


def _splits(chunk: str, lower: str, language: str | None) -> list[tuple[str, ...]]:
    """The ways in which a corpus may have tokenised a string without spaces."""
    ours = fold(pl.Series(split_words(chunk, language, wildcards=True), dtype=pl.String), language)
    ways = [tuple(ours) or (lower,), (lower,)]
    for clitic, hyphen in product(CLITICS, ("", "|(?=-)|(?<=-)")):
        ways.append(tuple(p for form in ways[0] for p in re.split(clitic + hyphen, form) if p))
    # A star cut loose from its letters would stand for a word of its own.
    return [way for way in dict.fromkeys(ways) if way.count("*") <= ways[0].count("*")]


def _token(form: str) -> tree.Token:
    if "*" not in form:
        return tree.Token(tree.Test("lower", form, "l"))
    pieces = pl.Series(form.split("*")).str.escape_regex()
    pattern = ".*".join(pieces) if form.strip("*") else A_WORD
    return tree.Token(tree.Test("lower", pattern, "c" * (pattern != A_WORD)))


def _sequence(items: list[tree.Node]) -> tree.Node:
    return items[0] if len(items) == 1 else tree.Sequence(tuple(items))


def _choice(items: list[tree.Node]) -> tree.Node:
    """Alternatives, with all single tokens merged into one."""
    single = tuple(item.condition for item in items if isinstance(item, tree.Token))
    merged: list[tree.Node] = [item for item in items if not isinstance(item, tree.Token)]
    merged += [tree.Token(tree.AnyOf(single))] if single else []
    return merged[0] if len(merged) == 1 else tree.Choice(tuple(merged))
