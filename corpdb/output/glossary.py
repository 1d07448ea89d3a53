"""What each column of a result means."""

GLOSSARY: dict[str, dict[str, str]] = {}
