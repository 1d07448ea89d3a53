from datetime import date

import pytest

from corpdb.errors import DataError, UsageError


def sentence(speaker, addressee, word):
    return f"# speaker = {speaker}\n# addressee = {addressee}\n1\t{word}" + "\t_" * 8 + "\n\n"


@pytest.fixture
def counted(corpus):
    corpus.import_counts(
        {
            "id": ["007", "b", "c"],
            "author": ["Eliot", "Hardy", "Eliot"],
            "words": [9] * 3,
            "x": [1] * 3,
        }
    )
    return corpus


@pytest.fixture
def spoken(corpus, tmp_path):
    first = sentence("#A", "B", "yes") + sentence("#B", "A", "no")
    second = sentence("#A", "B", "yes") + sentence("#C", "A", "yes")
    path = tmp_path / "talk.conllu"
    path.write_text(f"# newdoc id = one\n{first}# newdoc id = two\n{second}")
    corpus.import_texts(path)
    return corpus


def span_values(corpus, attribute):
    query = "select value from span_view where attribute = ? order by text, first_position"
    return corpus.store.read(query, [attribute])["value"].to_list()


def test_adding_columns_and_levels(counted, tmp_path):
    path = tmp_path / "m.csv"
    path.write_text("Genre;File;Day\nnews;007.txt;31.01.2020\nlaw;b.txt;NA\nlaw;z.txt;NA\n")
    result = counted.annotate(path, levels="genre")
    assert counted.metadata().select("genre", "Day").rows() == [
        ("news", date(2020, 1, 31)),
        ("law", None),
        (None, None),
    ]
    assert counted.store.read("select max(depth) from genre_sums").item() == 1
    assert result.table.rows() == [("genre", "text", 2), ("Day", "text", 1)]
    assert "1 row matches no text: z.txt" in result.notes[0]
    assert "1 text has no row: c" in result.notes[1]


def test_an_update_leaves_other_values(counted):
    counted.annotate({"id": ["b", "c"], "AUTHOR": ["James", None]})
    assert counted.metadata()["author"].to_list() == ["Eliot", "James", "Eliot"]


def test_a_table_about_authors(counted):
    result = counted.annotate({"name": ["Hardy", "Eliot"], "born": [1840, 1819]})
    assert counted.metadata()["born"].to_list() == [1819, 1840, 1819]
    assert result["on"].item() == "author"


def test_levels_alone(counted):
    counted.annotate(levels="author")
    assert counted.levels() == ["author"]
    counted.annotate(levels="")
    assert counted.levels() == []


@pytest.mark.parametrize(
    ("table", "options", "error", "message"),
    [
        (None, {}, UsageError, "Give a table"),
        ({"id": ["b", "b"], "y": [1, 2]}, {}, DataError, "row 2: The id 'b' is repeated"),
        ({"id": ["p"], "y": [1]}, {}, DataError, "No column holds"),
        ({"id": ["p"], "y": [1]}, {"key": "id", "on": "text"}, DataError, "No value in 'id'"),
        ({"id": ["b"]}, {}, DataError, "no column besides"),
        ({"id": ["b"], "y": [1]}, {"levels": "yy"}, UsageError, "Did you mean 'y'"),
        ({"id": ["b"], "y": [1]}, {"on": "autor"}, UsageError, "Did you mean 'author'"),
    ],
)
def test_a_refusal_changes_nothing(counted, table, options, error, message):
    with pytest.raises(error, match=message):
        counted.annotate(table, **options)
    assert counted.metadata().columns == ["text", "author"]


@pytest.mark.parametrize("key", ["speaker", "Speaker ID", "id"])
def test_speakers(spoken, key):
    result = spoken.annotate({key: ["A", "B"], "sex": ["f", "m"], "age": [30, 41]})
    assert span_values(spoken, "sex") == ["f", "m", "f"]
    assert spoken.span_names()["s"]["age"] == "BIGINT"
    assert "1 speaker has no row: C" in result.notes[0]
    rates = spoken.rate("yes", by="sex", unit="speaker").table.filter(depth=1)
    assert rates.select("sex", "hits", "size").rows() == [("f", 2, 2), ("m", 0, 1), (None, 1, 1)]


def test_another_attribute_can_be_named_and_updated(spoken):
    spoken.annotate({"id": ["A", "B"], "to": ["f", "m"]}, on="s.addressee")
    spoken.annotate({"id": ["A", "B"], "TO": ["x", None]}, on="addressee")
    assert span_values(spoken, "to") == ["m", "x", "m", "x"]


def test_a_table_that_fits_twice_is_refused(spoken):
    with pytest.raises(UsageError, match=r"--key p --on s.speaker or --key q --on s.speaker"):
        spoken.annotate({"p": ["A", "B"], "q": ["B", "A"]})
