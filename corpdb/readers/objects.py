"""Python's own data: strings, lists of tokens or of sentences, and spaCy or Stanza documents."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from corpdb.errors import DataError
from corpdb.readers.base import Options, Part, spans_between
from corpdb.readers.files import plain_name
from corpdb.readers.markup import Element, Outline, Units

_RENAMED = {
    "text": "word",
    "form": "word",
    "token": "word",
    "xpos": "pos",
    "tag": "pos",
    "dep": "deprel",
}
_UNSTORED = ("id", "head", "deps", "misc", "start_char", "end_char", "start", "end", "lower")

Token = Mapping[str, Any]


def is_document(value: object) -> bool:
    """Whether this is a document from spaCy or Stanza."""
    return hasattr(value, "has_annotation") or hasattr(value, "sentences")


def _from_spacy(document: Any) -> list[list[Token]]:
    parsed = document.has_annotation("DEP")
    marked = parsed or document.has_annotation("SENT_START")
    return [
        [
            {
                "word": token.text,
                "lemma": token.lemma_,
                "upos": token.pos_,
                "pos": token.tag_,
                "feats": str(token.morph),
                "deprel": token.dep_,
                **({"id": token.i + 1, "head": token.head.i + 1} if parsed else {}),
            }
            for token in sentence
        ]
        for sentence in (document.sents if marked else [document])
    ]


def _from_stanza(document: Any) -> list[list[Token]]:
    names = ("id", "text", "lemma", "upos", "xpos", "feats", "head", "deprel")
    return [
        [{name: getattr(word, name, None) for name in names} for word in sentence.words]
        for sentence in document.sentences
    ]


def _sentences(value: Any) -> tuple[Iterable[Iterable[Any]], bool]:
    """A text's tokens in groups, and whether those are its sentences."""
    if hasattr(value, "has_annotation"):
        return _from_spacy(value), value.has_annotation("SENT_START")
    if is_document(value):
        return _from_stanza(value), True
    items = list(value)
    # A tuple of strings is a tagged word, as NLTK gives it.
    nested = any(not isinstance(item, str | Mapping | tuple | None) for item in items)
    return (items, True) if nested else ([items], False)


def _fields(token: Any, columns: Sequence[str]) -> Token:
    if token is None or isinstance(token, str):
        return {"word": token}
    if isinstance(token, Mapping):
        both = "pos" in token and ("tag" in token or "xpos" in token)
        renamed = {**_RENAMED, "pos": "upos"} if both else _RENAMED
        return {renamed.get(name) or plain_name(name).lower(): v for name, v in token.items()}
    return {n: value for n, value in zip(columns, token, strict=False) if n != "_"}


def _text(value: object) -> str:
    if isinstance(value, Mapping):
        return "|".join(f"{name}={item}" for name, item in value.items())
    return str(value)


class _Collector:
    """Gathers texts into a part."""

    def __init__(self, options: Options) -> None:
        self.options, self.outline, self.units = options, Outline(), Units()
        self.heads: dict[int, int] = {}
        self.strings: list[int] = []
        self.size = 0

    def add(self, name: str, value: Any) -> None:
        units = self.units
        self.outline.begin_text({"text": name, "@file": "the data"}, len(units.codes))
        if value is None or isinstance(value, str):
            self.strings.append(len(units.codes))
            units.add_string(value or "")
            self.size += len(value or "") + 50
            return
        groups, are_sentences = _sentences(value)
        for group in groups:
            start = len(units.codes)
            self._add_tokens(group)
            if are_sentences:
                self.outline.span(Element("s", start, {}), len(units.codes))
            self.size += 20 * (len(units.codes) - start)

    def _add_tokens(self, tokens: Iterable[Any]) -> None:
        places, heads = {}, {}
        for number, token in enumerate(tokens, 1):
            fields = _fields(token, self.options.columns or ("word", "pos", "lemma"))
            own = fields.get("id", number)
            own = own[0] if isinstance(own, tuple | list) and len(own) == 1 else own
            if not (fields["word"] or "").strip() or isinstance(own, tuple | list):
                continue
            places[str(own)] = at = len(self.units.codes)
            if fields.get("head") is not None:
                heads[at] = str(fields["head"])
            kept = (
                (n, _text(v))
                for n, v in fields.items()
                if v not in (None, "") and n not in _UNSTORED
            )
            self.units.add_token(tuple(kept))
        self.heads |= {at: places[head] - at for at, head in heads.items() if head in places}

    def part(self) -> Part:
        types, tokens, positions, breaks = self.units.tokens(self.options.language)
        part = self.outline.part(types, tokens, positions)
        strings = np.array(self.strings, np.int64)
        found = spans_between("p", positions[strings], positions[strings + 1], breaks)
        unit = np.searchsorted(positions, found["start"].to_numpy(), "right") - 1
        part.spans = pl.concat([part.spans, found.filter(np.isin(unit, strings))])
        if self.heads:
            part.heads = np.zeros(len(tokens), np.int32)
            part.heads[positions[list(self.heads)]] = list(self.heads.values())
        return part


def read(texts: Iterable[tuple[object, Any]], options: Options) -> Iterator[Part]:
    """Read pairs of an id and a text."""
    collector = _Collector(options)
    try:
        for name, value in texts:
            try:
                collector.add(str(name), value)
            except (TypeError, KeyError, AttributeError):
                raise DataError(
                    f"The text {name!r} is not a string, a list of tokens or a list of sentences. "
                    "A token is a string, a (word, tag) pair or a dictionary with a `word`."
                ) from None
            if collector.size >= options.block:
                yield collector.part()
                collector = _Collector(options)
        yield collector.part()
    except UnicodeError:
        raise DataError("A text has half of a surrogate pair, like \\ud83d.") from None
