"""Selections of a corpus, and the counts in them."""
