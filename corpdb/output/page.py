"""A report as one HTML file, with its styles, script and figures inside it."""

import hashlib
import io
import math
from base64 import b64encode
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

from corpdb.output.columns import View
from corpdb.output.glossary import meaning
from corpdb.output.text import printable
from corpdb.result import Result

TEMPLATES = Path(__file__).with_name("templates")
PIXELS_PER_INCH = 110


@dataclass
class Concordance:
    """The lines that a click on a word shows."""

    title: str
    note: str
    word: str
    """The lower-cased word to mark in the context."""
    lines: list[tuple[str, ...]]
    """Text, left context, match and right context."""


@dataclass
class Table:
    """A table that sorts and filters."""

    view: View
    concordances: list[Concordance] = field(default_factory=list)
    """For each row, the lines behind its `word`."""
    nodes: list[tuple[int, str]] = field(default_factory=list)
    """For each row of a hierarchy, its depth and full name."""


class Picture(NamedTuple):
    """A figure as a data URL."""

    source: str
    text: str
    width: int


@dataclass
class Part:
    """One analysis within a section."""

    title: str
    text: str = ""
    tables: list[Table] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass
class Section:
    """The parts on one subject. If `folded`, only the first is open."""

    title: str
    parts: list[Part]
    text: str = ""
    folded: bool = False


@dataclass
class Page:
    """All that a report holds."""

    title: str
    summary: str
    sections: list[Section]
    methods: str
    references: list[str]
    commands: list[str]


def picture(result: Result, kind: str | None = None) -> Picture:
    """A result's plot, to be embedded."""
    figure, image = result.plot(kind=kind), io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None})
    source = f"data:image/svg+xml;base64,{b64encode(image.getvalue()).decode()}"
    return Picture(source, figure.get_suptitle(), round(figure.get_figwidth() * PIXELS_PER_INCH))


def _sort_key(value: float | None) -> str:
    if value is None:
        return ""
    return str(value) if math.isfinite(value) else "Infinity" if value > 0 else "-Infinity"


def render(page: Page) -> str:
    """The page as HTML. Every value is escaped, and the page's policy allows no request."""
    import jinja2

    concordances: list[dict[str, object]] = []

    def number(concordance: Concordance) -> int:
        concordances.append(asdict(concordance))
        return len(concordances) - 1

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value, "\n") if type(value) is str else value,
    )
    environment.filters["sort_key"] = _sort_key
    # A figure space is as wide as a digit, so the bounds of intervals line up.
    environment.filters["figures"] = lambda text: text.replace(" ", "\u2007")
    script = (TEMPLATES / "report.js").read_text("utf-8")
    return environment.get_template("report.html").render(
        page=page,
        number=number,
        concordances=concordances,
        meaning=meaning,
        ALIGN={"<": "", ">": "right", "^": "centre"},
        style=(TEMPLATES / "report.css").read_text("utf-8"),
        script=script,
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
