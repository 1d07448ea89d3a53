import os
import traceback
import uuid
from datetime import date

import pytest
import sqlalchemy as sa

from corpdb.errors import CorpdbError, DataError, UsageError
from corpdb.readers.tables import iter_table, read_table

SECRET = "not-the-s3cret"


@pytest.fixture
def postgres():
    return os.environ.get("CORPDB_TEST_POSTGRES") or pytest.skip(
        "CORPDB_TEST_POSTGRES does not hold the URL of a PostgreSQL database"
    )


@pytest.fixture(params=["sqlite", "postgres"])
def source(request, tmp_path):
    """A URL, and the name of a table of counts there."""
    sqlite = request.param == "sqlite"
    url = f"sqlite:///{tmp_path}/counts.db" if sqlite else request.getfixturevalue("postgres")
    kinds = {"id": sa.Text, "day": sa.Date, "words": sa.BigInteger, "hits": sa.Numeric(9, 0)}
    columns = (sa.Column(name, kind) for name, kind in kinds.items())
    table = sa.Table(f"counts_{uuid.uuid4().hex}", sa.MetaData(), *columns)
    rows = [(f"{i:03}", date(2020, 1, 31), 3_000_000_000, i) for i in range(1000)]
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    with engine.begin() as connection:
        table.create(connection)
        connection.execute(table.insert(), [dict(zip(kinds, row, strict=True)) for row in rows])
    yield url, table.name
    table.drop(engine)


def test_counts_by_url(source, corpus):
    url, table = source
    result = corpus.import_counts(url, query=f"select * from {table} order by id;", size="words")
    assert corpus.metadata().row(7) == ("007", date(2020, 1, 31))
    totals = corpus.store.read("select sum(hits)::bigint, sum(size)::bigint from text_counts")
    assert totals.row(0) == (499_500, 3_000_000_000_000)
    corpus.close()
    if password := sa.make_url(url).password:
        stored = f":{password}@"
        assert stored not in repr((result.info, result.notes))
        assert stored.encode() not in corpus.path.read_bytes()


def test_texts_by_url(source, corpus):
    url, table = source
    corpus.import_texts(url, query=f"select id, 'Text ' || id as text from {table} where hits < 3")
    assert corpus.metadata()["text"].to_list() == ["000", "001", "002"]
    assert corpus.sizes("words").tolist() == [2, 2, 2]


def test_rows_come_in_batches(source):
    sizes = [len(batch) for batch in iter_table(source[0], query=source[1])]
    assert sum(sizes) == 1000 > max(sizes)


def test_a_query_goes_as_written(source):
    url, table = source
    query = f"select ':a 5%' as x from {table} where id like '00%'"
    assert read_table(url, query=query).frame["x"].to_list() == [":a 5%"] * 10
    assert read_table(url, query=f"{query} and 1 = 0").frame.shape == (0, 1)


def test_a_query_cannot_change_the_source(source):
    url, table = source
    with pytest.raises(DataError, match="The database says"):
        read_table(url, query=f"drop table {table}")
    assert len(read_table(url, query=table)) == 1000


def test_postgres_casts(postgres):
    assert read_table(postgres, query="select '7'::int as n").frame.item() == 7


def test_a_refused_login_shows_no_password(postgres):
    url = sa.make_url(postgres).set(username="nobody", password=SECRET)
    with pytest.raises(DataError, match="The database says") as caught:
        read_table(url.render_as_string(hide_password=False), query="select 1")
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    assert caught.value.__context__ is None


@pytest.mark.parametrize(
    "url",
    [
        f"nosuchdb://me:{SECRET}@host/db",
        f"nosuchdb://me:x@{SECRET}@host/db",
        f"nosuchdb://me:{SECRET}/db",
        f"nosuchdb://host/db?password={SECRET}",
        f"nosuchdb:/me:{SECRET}@host/db",
        f"sqlite://me:{SECRET}@/none.db",
    ],
)
def test_wrong_urls_show_no_password(url):
    with pytest.raises(CorpdbError) as caught:
        read_table(url, query="select 1")
    assert SECRET not in "".join(traceback.format_exception(caught.value))


def test_a_missing_sqlite_file_is_not_created(tmp_path):
    with pytest.raises(DataError, match="no such database file"):
        read_table(f"sqlite:///{tmp_path}/none.db", query="t")
    assert not list(tmp_path.iterdir())


def test_a_query_needs_a_url():
    with pytest.raises(UsageError, match="needs a database URL"):
        read_table("counts.csv", query="select 1")
