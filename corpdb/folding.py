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


def folded(forms: list[str], language: str | None = None) -> dict[str, str]:
    """`fold` for a few strings. Those in lower-case ASCII are folded already."""
    others = [form for form in forms if not (form.isascii() and form.islower())]
    lower = fold(pl.Series(others), language).to_list() if others else []
    return dict(zip([*forms, *others], [*forms, *lower], strict=True))


def is_word(forms: pl.Series) -> pl.Series:
    """Whether each form has a letter or a digit. The apostrophe ʼ is a letter only to Unicode."""
    return forms.str.contains(r"[\p{L}\p{N}--ʼ]")
