"""What readers hand to the store: whole texts, a few million tokens at a time."""

from dataclasses import dataclass, field

import polars as pl

from corpdb.arrays import Ints

SPANS = pl.Schema({"element": pl.String(), "start": pl.Int64(), "stop": pl.Int64()})
SPAN_VALUES = pl.Schema({**SPANS, "attribute": pl.String(), "value": pl.String()})


@dataclass
class Batch:
    """Tokenised texts, end to end. All strings are NFC.

    A span covers the tokens `start` to `stop - 1`, counted from the start of the batch. It is
    not empty and lies inside one text. Sentences are the element `s`.
    """

    texts: pl.DataFrame
    """A row per text: its id in `text`, then the metadata that the files give."""
    lengths: Ints
    """Tokens in each text; 0 is allowed."""
    types: pl.DataFrame
    """String columns: `word`, then any others (`lemma`, `pos`, ...). Rows may repeat."""
    tokens: Ints
    """For each token, its row in `types`."""
    heads: Ints | None = None
    """For each token, the distance to its syntactic head in the same text; 0 for none."""
    spans: pl.DataFrame = field(default_factory=SPANS.to_frame)
    span_values: pl.DataFrame = field(default_factory=SPAN_VALUES.to_frame)
    """A row for each attribute of each span in `spans`."""
