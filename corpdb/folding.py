"""The lower-cased form that lists and simple queries use, and what counts as a word."""

import polars as pl


def fold(forms: pl.Series, language: str | None = None) -> pl.Series:
    """Lower-case NFC forms and make their apostrophes straight.

    A sigma is final at the end of a word and nowhere else. In Turkish and Azerbaijani I is the
    capital of ı; in every language İ is the capital of i.
    """
    capitals = {"I": "ı"} if language in ("tr", "az") else {}
    lower = forms.str.replace_many({"İ": "i", "’": "'", "‘": "'", "ʼ": "'", "ς": "Σ", **capitals})
    return lower.str.replace_all("σ", "Σ", literal=True).str.to_lowercase().str.normalize("NFC")


def is_word(forms: pl.Series) -> pl.Series:
    """Whether each form has a letter or a digit. The apostrophe ʼ is a letter only to Unicode."""
    return forms.str.contains(r"[\p{L}\p{N}--ʼ]")
