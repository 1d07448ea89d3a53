"""R examples for the help pages: a command's own examples on the demo corpus, translated."""

import json
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from textwrap import fill

from corpdb.cli.app import description
from corpdb.commands import load, takes_database
from corpdb.options import Parameter, parameters
from corpdb.output.plots import PLOTS
from corpdb.rbridge.arguments import function_name, takes_several

DEMO = "demo.duckdb"
NEW_CORPUS = 'corpus <- cdb_open(tempfile(fileext = ".duckdb"), create = TRUE)'
WRITTEN = {
    "demo": 'cdb_demo(tempfile(fileext = ".duckdb"))',
    "import": f"""{NEW_CORPUS}
essays <- data.frame(
  id = c("a", "b", "c"), level = c("B1", "B1", "C1"),
  text = c("I like tea.", "We like it, and I do too.", "Tea is widely liked.")
)
cdb_import(corpus, essays, levels = "level")
cdb_kwic(corpus, "like*")""",
    "import-counts": f"""{NEW_CORPUS}
counts <- data.frame(
  id = 1:4, genre = c("news", "news", "fiction", "fiction"),
  passives = c(31, 44, 9, 15), verbs = c(250, 262, 301, 288)
)
cdb_import_counts(corpus, counts, text = "id", size = "verbs", features = "passives")
cdb_rate(corpus, "passives", by = "genre")""",
    "annotate": """corpus <- cdb_example()
texts <- cdb_texts(corpus)
cdb_annotate(corpus, data.frame(text = texts$text, decade = texts$year %/% 10 * 10))""",
}
"""Examples for the commands whose own need files."""


def literal(value: object) -> str:
    """A default or an argument as R code."""
    match value:
        case None:
            return "NULL"
        case bool():
            return str(value).upper()
        case int() | float():
            return repr(value)
        case list() | tuple():
            items = ", ".join(map(literal, value))
            return "NULL" if not value else items if len(value) == 1 else f"c({items})"
    return json.dumps(str(value))


def call(name: str, arguments: list[str]) -> str:
    """A call or a function's head, on one line if that is short."""
    if len(line := f"{name}({', '.join(arguments)})") <= 80:
        return line
    whole = " ".join(argument.replace(" ", "\0") + "," for argument in arguments)[:-1]
    lines = fill(whole, 78, break_long_words=False, break_on_hyphens=False).splitlines()
    return "\n".join([f"{name}(", *(f"  {line}" for line in lines), ")"]).replace("\0", " ")


def _value(parameter: Parameter, words: list[str]) -> str:
    if words == [DEMO]:
        return "corpus"
    if parameter.name == "output":
        return f"file.path(tempdir(), {literal(words[0])})"
    if parameter.about.least is not None:
        return words[0]
    listed = takes_several(parameter) and parameter.about.cli is str
    return literal(words[0].split(",") if listed else words)


def _translated(name: str, words: list[str]) -> str:
    """A command line, after the command's name, as an R call. Output options fall away."""
    declared = {p.name: p for p in parameters(load(name))}
    places, options, rest = [], [], iter(words)
    for word in rest:
        option = declared.get(word[2:].replace("-", "_"))
        if not word.startswith("--"):
            places.append(word)
        elif option is None:
            next(rest, None)
        else:
            value = "TRUE" if option.type is bool else _value(option, [next(rest)])
            options.append(f"{option.name} = {value}")
    first = ["corpus"] if takes_database(load(name)) and places.pop(0) else []
    positional = [p for p in declared.values() if p.positional]
    groups = [*([word] for word in places[: len(positional) - 1]), places[len(positional) - 1 :]]
    given = [_value(p, group) for p, group in zip(positional, groups, strict=False) if group]
    return call(function_name(name), [*first, *given, *options])


def _runnable(name: str) -> Iterator[list[str]]:
    for line in "\n".join(description(load(name))[1]).replace("\\\n", "").splitlines():
        if line.startswith(f"corpdb {name} "):
            words = shlex.split(line, comments=True)[1 + len(name.split()) :]
            files = {
                word
                for before, word in zip(["", *words], words, strict=False)
                if re.fullmatch(r"\.[a-z]+", Path(word).suffix)
                and before not in ("--plot", "--output")
            }
            if files <= {DEMO} and ("--format" not in words or "--output" in words):
                yield words


def example(name: str) -> str:
    """R code that shows a command at work."""
    if name in WRITTEN:
        return WRITTEN[name]
    lines = list(_runnable(name))
    if not lines:
        raise LookupError(f"{name} needs an example on {DEMO}, or an R example in {__name__}.")
    calls = [_translated(name, words) for words in lines]
    if load(name).__name__ in PLOTS:
        calls[0] = f"result <- {calls[0]}\nresult\nplot(result)"
    return "\n".join(["corpus <- cdb_example()"] * any(DEMO in words for words in lines) + calls)
