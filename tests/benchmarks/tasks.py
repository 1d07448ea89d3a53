"""Every command and reader, declared once, and the ways to call one."""

import shutil
import sys
from dataclasses import dataclass, field, replace

import corpora
import install
import polars as pl
from measure import CORPDB, flags

from corpdb.commands import COMMANDS, CREATING, load, takes_database
from corpdb.options import parameters

DATABASE = "corpus.duckdb"
WRITING = {"annotate", "remove", "save-feature", "meta store"}
KB = "parent -> adult\n(y | adult): 24/100\n(y | adult): 31/120\n"
MAIN = ("rate", "compare", "freq", "ngrams", "dispersion", "kwic", "collocates", "keywords")


@dataclass(frozen=True)
class Task:
    """A command's arguments after the database. A function among them makes an input when needed."""

    command: str
    arguments: list = field(default_factory=list)
    options: dict = field(default_factory=dict)
    variant: str = ""
    sql: str = ""
    """The same rows from any DuckDB client, where the views can give them."""
    adds: bool = False
    """An import into the corpus, and not into a new database."""

    @property
    def name(self):
        return f"{self.command}, {self.variant}" if self.variant else self.command

    def values(self):
        return [value() if callable(value) else value for value in self.arguments]

    def using(self, **options):
        return replace(self, options=self.options | options)


def importing(corpus):
    return Task("import", [corpus.paths], corpus.options)


def readers(bench, corpus):
    def source(name):
        return lambda: corpora.in_format(bench, corpus, name)

    def reader(name, file, **options):
        return Task("import", [lambda: [source(file)()]], {"reader": name, **options}, name)

    return [
        reader("conllu", "tokens.conllu"),
        reader("vertical", "tokens.vrt"),
        reader("tei", "tei"),
        reader("tagged", "tagged"),
        reader("table", "texts.csv", text_id="id"),
        Task("import-counts", [source("counts.parquet")]),
    ]


def commands(corpus):
    word, by = corpus.word, corpus.by
    sums = f"select * from genre_variances where feature = '{word}'"
    counts = f"select * from text_counts where feature = '{word}'"
    freq = (
        "select lower, count(*) as hits from token_view where is_word group by 1 having hits >= 5"
    )
    kwic = (
        f"with node as (select text, position from token_view where lower = '{word}') "
        "select node.text, node.position, string_agg(near.word, ' ' order by near.position) "
        "from node cross join range(-5, 6) as steps(step) join token_view as near "
        "on near.text = node.text and near.position = node.position + step group by 1, 2"
    )
    tasks = [
        importing(corpus),
        Task("demo", ["demo.duckdb"]),
        Task("annotate", [corpus.options.get("meta")]),
        Task("remove", [], {"where": "year % 50 = 0"}),
        Task("info"),
        Task("texts", sql="select * from texts"),
        Task("export", [], {"output": "tokens.parquet"}),
        Task("rate", [[word]], sql=sums),
        Task("rate", [['"in" []{0,2} ".*ing" "of"']], variant="pattern"),
        Task("counts", [[word]], sql=counts),
        Task("save-feature", ["shall_choice", "shall"], {"of": "shall|will"}),
        Task("compare", [word], {"by": by}),
        Task("trend", [word], {"over": "year"}),
        Task("freq", sql=freq),
        Task("ngrams"),
        Task("dispersion"),
        Task("kwic", [word], sql=kwic),
        Task("collocates", [word]),
        Task("collocates", ["the"], variant="the"),
        Task("keywords", [], {"target": corpus.target}),
        Task("calibrate"),
        Task("meta ask", [KB, "y | adult"]),
        Task("meta entails", [KB, "parent & voter -> adult"]),
        Task("meta check", [KB], {"corpus": DATABASE, "query": word, "about": "y | adult"}),
        Task("meta store", [KB]),
        Task("meta pool", [[DATABASE]], {"query": word, "by": by}),
        Task("sql", [sums], sql=sums),
        Task("report", [[word]], {"output": "report.html"}),
    ]
    missing = set(COMMANDS) - CREATING - {task.command for task in tasks}
    assert not missing, f"No benchmark for {missing}"
    return tasks


def _place(bench, corpus, task, share):
    """A new folder to run in, with the database unless the task makes it."""
    folder = bench.folder()
    if task.adds or task.command not in (*CREATING, "demo"):
        if share and not task.adds and task.command not in WRITING:
            (folder / DATABASE).symlink_to(corpus.database(bench))
        else:
            shutil.copyfile(corpus.database(bench), folder / DATABASE)
    return folder


def through_cli(bench, corpus, task, keep=False):
    """A whole process that writes all its rows as TSV. `keep` adds them as `table`."""
    line = [*CORPDB, *task.command.split(), *[DATABASE] * takes_database(load(task.command))]
    for value in task.values():
        line += value if isinstance(value, list) else [value]
    tabular = "output" not in task.options
    line += flags(task.options | ({"format": "tsv"} if tabular else {}))
    folder = _place(bench, corpus, task, share=True)
    try:
        run = bench.process(line, folder)
        output = run.pop("output")
        if tabular:
            table = pl.read_csv(output, separator="\t", infer_schema=False)
            table = table.with_columns(pl.col("^hits$").cast(pl.Float64))
            run["answer"] = {
                "rows": len(table),
                "hits": table["hits"].sum() if "hits" in table else 0,
            }
            run |= {"table": table} if keep else {}
        if task.command in CREATING:
            run["file"] = (folder / DATABASE).stat().st_size / 1e6
        if task == importing(corpus):
            corpus.adopt(bench, folder / DATABASE)
        return run
    finally:
        shutil.rmtree(folder)


def through(interface, bench, corpus, task):
    """Opening the corpus and one call, in a process that has made the call on another copy."""
    function = load(task.command)
    names = [parameter.name for parameter in parameters(function)]
    job = {
        "task": interface,
        "arguments": [_place(bench, corpus, task, share=False) for _ in range(2)],
        "command": task.command,
        "database": takes_database(function) and DATABASE,
        "create": task.command in CREATING,
        "values": dict(zip(names, task.values(), strict=False)) | task.options,
        "sql": task.sql,
    }
    try:
        if interface == "r":
            return bench.side("Rscript", "interface.R", job, install.r_package(bench))
        return bench.side(sys.executable, "interface.py", job)
    finally:
        for folder in job["arguments"]:
            shutil.rmtree(folder)
