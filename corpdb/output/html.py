"""Results as HTML tables, for notebooks."""

from html import escape

from corpdb.output.columns import View, plain_view
from corpdb.output.terminal import cut_note, first_rows
from corpdb.output.text import printable
from corpdb.result import Result

_ALIGN = {"<": "left", ">": "right", "^": "center"}


def _literal(text: str) -> str:
    return escape(printable(text, "\n"))


def _row(tag: str, cells: tuple[str, ...], view: View) -> str:
    shown = (
        f'<{tag} style="text-align:{_ALIGN[column.align]};white-space:pre-wrap">'
        f"<bdi>{_literal(cell)}</bdi></{tag}>"
        for cell, column in zip(cells, view.columns, strict=True)
    )
    return f"<tr>{''.join(shown)}</tr>"


def as_html(result: Result) -> str:
    """The first rows of a result with every column, and its notes."""
    shown = first_rows(result)
    view = plain_view(shown.table)
    head = _row("th", tuple(column.header for column in view.columns), view)
    rows = zip(*(column.cells for column in view.columns), strict=True)
    body = "\n".join(_row("td", row, view) for row in rows)
    notes = "".join(f"<p>{_literal(note)}</p>" for note in (cut_note(shown), *result.notes) if note)
    # The classes keep a notebook from typesetting `$x$` in corpus text as mathematics.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<table>\n<thead>{head}</thead>\n<tbody>\n{body}\n</tbody></table>{notes}</div>"
    )
