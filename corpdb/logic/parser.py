"""The text of a knowledge base, a line at a time.

    rule       = properties "->" properties
    statement  = "(" properties "|" properties ")" ":" figures ["@" level] ["from" name]
    figures    = number "±" number | "[" number "," number "]" | count "/" count
    partition  = "partition" properties ":" properties share {"," properties share}
    properties = name {"&" name}

Nothing nests, so a cursor and a few patterns read a line; a base may have a million of them.
"""

import re
import sys
import unicodedata
from collections.abc import Callable
from typing import TypeVar

from corpdb.errors import DataError, QueryError
from corpdb.logic.model import BARE_NAME, MAX_NAME, Conjunction, Item, Partition, Rule, Statement

MAX_LINE = 1_000_000

T = TypeVar("T")


def _token(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\s*+(?:{pattern})")


_QUOTED = r'"(?P<quoted>(?:[^"]|"")++)"|[“„](?P<curly>[^“”]++)[”“]'
_PROPERTY = _token(rf"(?:{_QUOTED}|(?P<bare>{BARE_NAME.pattern}))(?P<more>\s*+[&∧])?")
_SOURCE = _token(rf"{_QUOTED}|(?P<bare>[^#]++)")
_NUMBER = _token(
    r"(?P<digits>[-−]?(?:[0-9]++(?:\.[0-9]*+|,[0-9]++(?!\.))?|\.[0-9]++)(?:[eE][-+]?[0-9]{1,3})?)"
    r"(?:\s*+(?P<percent>%)|\s*+/\s*+(?P<over>[1-9][0-9]*+))?"
)
_COUNT = r"[1-9][0-9]{0,2}(?:[,.'’\s][0-9]{3})++|[0-9]++"
_COUNTS = _token(rf"({_COUNT})\s*+/\s*+({_COUNT})(?![.,]?[0-9])")
_FRACTION = _token(r"[-−0-9.,]++\s*+/")
_PARTITION = _token(r"(?i:partition)\s++(?![&∧→]|->)")
_FROM = _token(r"(?i:from)\b")
_ARROW = _token("->|→")
_PLUS_MINUS = _token(r"±|\+/?[-−]")
_COMMA = _token("[,;]")
_END = _token(r"(?s:#.*+)?\Z")
_OPEN, _CLOSE, _BAR, _COLON, _LEFT, _RIGHT, _AT = (_token(re.escape(sign)) for sign in "()|:[]@")


class _SyntaxError(Exception):
    def __init__(self, message: str, offset: int) -> None:
        self.message, self.offset = message, offset


class _Cursor:
    """A place in one line."""

    def __init__(self, text: str) -> None:
        self.text, self.at = text, 0

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self.text, self.at)
        if found:
            self.at = found.end()
        return found

    def error(self, message: str) -> _SyntaxError:
        return _SyntaxError(message, len(self.text) - len(self.text[self.at :].lstrip()))

    def need(self, pattern: re.Pattern[str], what: str) -> re.Match[str]:
        found = self.take(pattern)
        if not found:
            rest = self.text[self.at :].split(maxsplit=1)
            raise self.error(f"Expected {what}, found {repr(rest[0][:20]) if rest else 'nothing'}.")
        return found

    def name(self, found: re.Match[str]) -> str:
        name = found["bare"] or found["curly"] or found["quoted"].replace('""', '"')
        if len(name) > MAX_NAME:
            raise _SyntaxError(f"A name has at most {MAX_NAME:,} characters.", found.start())
        return sys.intern(name)

    def properties(self) -> Conjunction:
        names = []
        while True:
            found = self.need(_PROPERTY, "a property")
            names.append(self.name(found))
            if not found["more"]:
                return frozenset(names)

    def number(self, what: str) -> tuple[float, bool]:
        """A number, and whether it was a percentage."""
        found = self.need(_NUMBER, what)
        value = float(found["digits"].replace(",", ".").replace("−", "-"))
        if found["percent"]:
            return float(f"{value / 100:.15g}"), True
        return value / float(found["over"] or 1), False

    def pair(self, first: str, between: re.Pattern[str], sign: str, second: str) -> list[float]:
        start = self.at
        one, one_percent = self.number(first)
        self.need(between, sign)
        two, two_percent = self.number(second)
        if one_percent != two_percent and one and two:
            self.at = start
            raise self.error("Write % on both numbers or on neither.")
        return [one, two]

    def figures(self) -> dict[str, float | None]:
        figures: dict[str, float | None] = {}
        if counts := self.take(_COUNTS):
            figures["hits"], figures["size"] = (
                float(re.sub(r"\D", "", count)) for count in counts.groups()
            )
            return figures
        if _FRACTION.match(self.text, self.at):
            raise self.error("Counts are whole numbers of 0 or more, as in 24/100.")
        if self.take(_LEFT):
            bounds = self.pair("the lower bound", _COMMA, "','", "the upper bound")
            figures["conf_low"], figures["conf_high"] = bounds
            self.need(_RIGHT, "']'")
        else:
            first = "0.24 ± 0.08, [0.16, 0.32] or 24/100"
            figures["estimate"], figures["margin"] = self.pair(
                first, _PLUS_MINUS, "'±'", "a margin"
            )
        if self.take(_AT):
            level, percent = self.number("a level such as 90%")
            figures["level"] = level / 100 if level > 1 and not percent else level
        return figures

    def question(self) -> tuple[Conjunction, Conjunction]:
        bracketed = self.take(_OPEN)
        head = self.properties()
        self.need(_BAR, "'&' or '|'")
        body = self.properties()
        if bracketed:
            self.need(_CLOSE, "'&' or ')'")
        return head, body

    def rule(self) -> Rule:
        body = self.properties()
        self.need(_ARROW, "'&' or '->'")
        return Rule(body, self.properties())

    def statement(self) -> Statement:
        head, body = self.question()
        self.need(_COLON, "':'")
        figures = self.figures()
        source = self.name(self.need(_SOURCE, "a source")) if self.take(_FROM) else None
        self.need(_END, "'from SOURCE' or the end of the line")
        return Statement(head, body, source, None, **figures)

    def partition(self) -> Partition:
        whole = self.properties()
        self.need(_COLON, "'&' or ':'")
        parts: list[tuple[Conjunction, float]] = []
        while not parts or self.take(_COMMA):
            parts.append((self.properties(), self.number("the part's share")[0]))
        self.need(_END, "',' or the end of the line")
        return Partition(whole, parts)

    def item(self) -> Item:
        if _OPEN.match(self.text):
            return self.statement()
        return self.partition() if self.take(_PARTITION) else self.rule()


def _read(text: str, part: Callable[[_Cursor], T]) -> T:
    if len(text) > MAX_LINE:
        raise _SyntaxError(f"A line has at most {MAX_LINE:,} characters.", 0)
    cursor = _Cursor(text if text.isascii() else unicodedata.normalize("NFC", text))
    found = part(cursor)
    cursor.need(_END, "'&' or the end of the line")
    return found


def parse_line(text: str, source: object, line: int) -> Item | None:
    """The item on one line; None for a blank line or a comment."""
    if _END.match(text):
        return None
    try:
        item = _read(text, _Cursor.item)
    except _SyntaxError as error:
        pointed = QueryError(error.message, text.replace("\t", " "), error.offset)
        raise DataError(str(pointed), f"{source}, line {line}, column {error.offset + 1}") from None
    except DataError as error:
        raise DataError(str(error), source, line) from None
    item.line = line
    return item


def _argument(text: str, part: Callable[[_Cursor], T], form: str) -> T:
    try:
        return _read(text, part)
    except _SyntaxError as error:
        message = f"Column {error.offset + 1}: {error.message} The form is {form}."
        raise QueryError(message, text, error.offset) from None


def parse_question(text: str) -> tuple[Conjunction, Conjunction]:
    """The head and the body of `y | x`."""
    return _argument(text, _Cursor.question, "'y | x'")


def parse_rule(text: str) -> Rule:
    """The rule `a & b -> c`."""
    return _argument(text, _Cursor.rule, "'a & b -> c'")


def parse_conjunction(text: str) -> Conjunction:
    """The properties in `a & b`."""
    try:
        return _read(text, _Cursor.properties)
    except _SyntaxError as error:
        raise DataError(
            f"{text[:60]!r} is not a property, or several joined by '&'. {error.message} A name "
            "with spaces or signs goes in double quotes."
        ) from None
