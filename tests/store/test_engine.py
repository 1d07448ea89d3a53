from datetime import date

import pandas as pd
import pytest
import sqlalchemy as sa

from corpdb.store.engine import make_engine

COUNTS = {
    "id": ["a", "b", "c"],
    "group": ["x", "x", "y"],
    "First day": [date(2020, 1, 2)] * 3,
    "words": [3, 4, 3_000_000_000],
    "will": [1, 0, 1],
}


@pytest.fixture(scope="module")
def engine(new_corpus):
    corpus = new_corpus("engine")
    corpus.import_counts(COUNTS, levels="group")
    return make_engine(corpus)


@pytest.fixture(scope="module")
def tables(engine):
    metadata = sa.MetaData()
    metadata.reflect(engine, views=True)
    return metadata.tables


def test_tables_and_views_are_reflected(engine, tables):
    assert {"texts", "text_counts", "genre_sums", "genre_variances", "token_view"} <= set(tables)
    assert [(c.name, c.type.python_type) for c in tables["texts"].c] == [
        ("text", str),
        ("group", str),
        ("First day", date),
    ]
    inspector = sa.inspect(engine)
    assert "text_counts" in inspector.get_view_names()
    assert "corpdb_counts" in inspector.get_view_definition("text_counts")
    assert "main" in inspector.get_schema_names()
    with pytest.raises(sa.exc.NoSuchTableError):
        sa.Table("none", sa.MetaData(), autoload_with=engine)


def test_pandas(engine):
    assert pd.read_sql("texts", engine)["text"].tolist() == ["a", "b", "c"]
    assert pd.read_sql_table("genre_sums", engine)["size"].max() == 3_000_000_007
    assert len(pd.read_sql("select * from texts where text like 'a%'", engine)) == 1
    bound = sa.text("select hits from text_counts where text = :id")
    assert pd.read_sql(bound, engine, params={"id": "c"})["hits"].tolist() == [1]
    assert [len(part) for part in pd.read_sql("from texts", engine, chunksize=2)] == [2, 1]


def test_core_queries_do_not_round_rates(engine, tables):
    texts, counts = tables["texts"], tables["text_counts"]
    label = texts.c.group + "!"
    rate = sa.func.sum(counts.c.hits) / sa.func.sum(counts.c.size)
    query = (
        sa.select(label, rate, sa.cast(rate, sa.Float))
        .join_from(texts, counts, texts.c.text == counts.c.text)
        .where(texts.c.text.in_(["a", "b", "c"]), texts.c.group.regexp_match("[xy]"))
        .group_by(label)
        .order_by(label)
    )
    with engine.connect() as connection:
        assert connection.execute(query).all() == [("x!", 1 / 7, 1 / 7), ("y!", 1 / 3e9, 1 / 3e9)]
        assert connection.scalar(query.offset(1)) == "y!"
        assert connection.scalars(query.limit(1)).all() == ["x!"]


@pytest.mark.parametrize("statement", ["delete from texts", f"from read_text('{__file__}')"])
def test_it_cannot_write_or_read_other_files(engine, statement):
    with (
        engine.connect() as connection,
        pytest.raises(sa.exc.DBAPIError, match=r"read-only|disabled"),
    ):
        connection.exec_driver_sql(statement)


def test_an_open_connection_sees_a_later_import(corpus):
    with make_engine(corpus).connect() as connection:
        assert connection.scalar(sa.text("select count(*) from texts")) == 0
        corpus.import_counts(COUNTS)
        assert connection.scalar(sa.text("select count(*) from texts")) == 3
