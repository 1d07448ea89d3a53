"""The query language: text to a tree, and a tree to token positions."""
