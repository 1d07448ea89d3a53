"""One command through corpdb's Python API, or one statement through a plain DuckDB client."""

import os

from job import JOB, serve


def _answer(table):
    return lambda: {"rows": len(table), "hits": table["hits"].sum() if "hits" in table else 0}


def python(folder):
    import corpdb
    from corpdb.commands import load

    os.chdir(folder)
    function = load(JOB["command"])
    if not JOB["database"]:
        return _answer(function(**JOB["values"]).table)
    with corpdb.open(JOB["database"], create=JOB["create"]) as db:
        return _answer(function(db, **JOB["values"]).table)


def sql(folder):
    import duckdb

    os.chdir(folder)
    with duckdb.connect(JOB["database"], read_only=True) as db:
        table = db.sql(JOB["sql"]).pl()
    return _answer(table.cast({"hits": int}) if "hits" in table else table)


serve(globals())
