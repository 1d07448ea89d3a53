import csv

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpdb.errors import DataError, UsageError
from corpdb.readers.tables import delimited, iter_table, sources
from corpdb.readers.tables.counts import Request
from corpdb.readers.tables.layouts import read_counts

WIDE = "id,genre,words,shall,will\n007,news,1200,1,5\nNA,law,900,0,1\n"
LONG = (
    "text,genre,size,feature,hits\n007,news,1200,shall,1\n007,news,1200,will,5\nNA,law,900,will,1\n"
)
TRANSPOSED = ",007,NA\ngenre,news,law\nwords,1200,900\nshall,1,0\nwill,5,1\n"
COUNTS = [
    ("007", "shall", 1, 1200),
    ("007", "will", 5, 1200),
    ("NA", "shall", 0, 900),
    ("NA", "will", 1, 900),
]


@pytest.fixture
def load(corpus, tmp_path):
    def loading(content, **options):
        (tmp_path / "t.csv").write_bytes(content.encode())
        return corpus.import_counts(tmp_path / "t.csv", **options)

    return loading


def stored(corpus):
    return corpus.store.read("from text_counts order by all").rows()


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (WIDE, {}),
        (WIDE.upper().replace("NEWS", "news").replace("LAW", "law"), {"features": "shall,will"}),
        (WIDE.replace(",", ";").replace("1200", "1.200"), {"text": "id", "size": "words"}),
        (WIDE.replace("1200", '"1,200"') + "Total,,2100,1,6\n", {}),
        (WIDE.replace("id,", ",", 1), {}),
        (",id,genre,words,shall,will\n1,007,news,1200,1,5\n2,NA,law,900,0,1\n", {}),
        (LONG, {}),
        (LONG.replace("\n", ",\n"), {}),
        (LONG.replace("feature,hits", "modal,k"), {"layout": "long"}),
        (LONG.replace("feature,hits", "a,b"), {"feature_column": "a", "count_column": "b"}),
        (TRANSPOSED, {"size": "words"}),
        (TRANSPOSED + "may,1,1\n", {"layout": "transposed", "features": "shall,will"}),
        (
            ",007,NA,Total\ngenre,news,law,\nwords,1200,900,2100\nshall,1,0,1\nwill,5,1,6",
            {"size": "words"},
        ),
    ],
)
def test_layouts_agree(corpus, load, content, options):
    load(content, levels="genre", **options)
    assert stored(corpus) == COUNTS
    assert corpus.metadata().to_dict(as_series=False) == {
        "text": ["007", "NA"],
        "genre": ["news", "law"],
    }
    assert corpus.levels() == ["genre"]


@settings(max_examples=25)
@given(st.lists(st.lists(st.integers(0, 3), min_size=4, max_size=4), min_size=1, max_size=5))
def test_any_matrix_of_awkward_words_reads_alike_in_each_layout(rows):
    words, ids = ["text", "id", "NA", '"'], [f"d{i}" for i in range(len(rows))]
    cells = {
        (i, w): n for i, row in zip(ids, rows, strict=True) for w, n in zip(words, row, strict=True)
    }
    frames = {
        "wide": {"doc_id": ids} | {w: [cells[i, w] for i in ids] for w in words},
        "transposed": {"word": words} | dict(zip(ids, rows, strict=True)),
        "long": [{"document": i, "term": w, "count": n} for (i, w), n in cells.items()],
    }
    for layout, frame in frames.items():
        counts = read_counts(iter_table(frame), layout, Request(size="row-sums"))
        found = {
            (counts.texts[t, 0], counts.features[f, 0]): n
            for batch in counts.cells.read("feature", "text", "hits")
            for f, t, n in pl.DataFrame(batch).rows()
            if n
        }
        assert found == {pair: n for pair, n in cells.items() if n}
        assert counts.sizes["row-sums"].tolist() == list(map(sum, rows))


def test_years_rates_and_codes_are_metadata(corpus, load):
    result = load("id,year,share,code,words,x\na,1990,0.5,01,5000,1\nb,1991,0.25,02,6000,2\n")
    assert corpus.metadata().row(0) == ("a", 1990, 0.5, "01")
    assert "Read as counts: x. Kept as metadata: year, share, code." in result.notes[-1]


def with_column(name, values, more=0):
    """A table of five texts with one more column, and `more` words before it."""
    sizes = [5000, 9000, 20_000, 7000, 12_000]
    table = {"doc": list("abcde"), "words": sizes, "shall": [1, 0, 4, 2, 2]}
    return table | {f"w{i}": [i, 0, 1, 3, 2] for i in range(more)} | {name: values}


YEARS = [1961, 1991, 1961, 2006, 1931]


@pytest.mark.parametrize(
    ("name", "values", "options", "more"),
    [
        ("yr", YEARS, {}, 0),
        ("Published", YEARS, {}, 60),
        ("year", [1961, 0, 9999, -1, 1931], {}, 0),
        ("year", [1961, 0, 9999, 1961, 1931], {}, 60),
        ("speaker_age", [30, 41, 19, 72, 55], {}, 0),
        ("AuthorID", [3, 3, 7, 1, 2], {}, 0),
        ("iq", [99, 120, 87, 101, 93], {"meta_columns": "IQ"}, 0),
        ("total", [1, 0, 4, 2, 2], {"size": "row-sums", "meta_columns": "words"}, 0),
        ("age", [30, 41, 19, 72, 55], {"features": "shall"}, 60),
    ],
)
def test_numbers_that_describe_a_text_are_metadata(corpus, name, values, options, more):
    corpus.import_counts(with_column(name, values, more), **options)
    assert corpus.metadata()[name].to_list() == values
    assert name not in corpus.named_features()["feature"]


def test_a_size_is_no_part_of_the_row_sums(corpus):
    corpus.import_counts(with_column("will", [1, 1, 0, 0, 5]), size="row-sums")
    assert corpus.sizes("row-sums").tolist() == [2, 1, 4, 2, 7]


@pytest.mark.parametrize(
    ("name", "values", "more"),
    [
        ("age", [30, 41, 19, 72, 55], 0),
        ("Age", [30, 41, 19, 72, 55], 60),
        ("age_years", [30, 41, 19, 72, 55], 0),
        ("AgeAtRecording", [30, 41, 19, 72, 55], 0),
        ("id_number", [30, 41, 19, 72, 55], 0),
        ("years_of_english", [3, 4, 1, 7, 5], 0),
        ("sex", [0, 1, 1, 0, 1], 0),
        ("period", [1, 1, 2, 3, 3], 0),
        ("seq", [1, 2, 3, 4, 5], 0),
        ("when", YEARS, 0),
        ("when", YEARS, 60),
    ],
)
@pytest.mark.parametrize("layout", ["wide", "transposed"])
def test_numbers_that_could_be_either_are_refused_until_named(corpus, name, values, more, layout):
    table = pl.DataFrame(with_column(name, values, more))
    if layout == "transposed":
        table = table.transpose(include_header=True, column_names="doc")
    with pytest.raises(UsageError, match=f"'{name}' could be counts or .*--meta-columns {name};"):
        corpus.import_counts(table, layout=layout)
    corpus.import_counts(table, layout=layout, meta_columns="")
    assert [row[2] for row in stored(corpus) if row[1] == name] == values
    corpus.import_counts(table, layout=layout, meta_columns=name, replace=True)
    assert corpus.metadata()[name].to_list() == values
    assert name not in corpus.named_features()["feature"]


@pytest.mark.parametrize(
    ("name", "values", "more"),
    [
        ("year", [3, 0, 1, 7, 2], 60),
        ("n_year", [3, 1, 1, 7, 2], 0),
        ("date_count", [3, 1, 1, 7, 2], 0),
        ("time", [3, 1, 1, 7, 2], 0),
        ("passage", [3, 1, 1, 7, 2], 0),
        ("the", [1050, 1400, 2050, 1200, 1600], 0),
    ],
)
def test_words_stay_counts(corpus, name, values, more):
    table = with_column(name, values, more)
    if name == "the":
        table["words"] = [n * 15 + i * 100 for i, n in enumerate(values)]
    corpus.import_counts(table)
    assert [row[2] for row in stored(corpus) if row[1] == name] == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (WIDE.replace("0,1\n", "0,-1\n"), "t.csv, line 3: In 'will', -1 is negative"),
        (WIDE.replace("0,1\n", "0,1.5\n"), "line 3: In 'will', '1.5' is not a whole number"),
        (WIDE.replace("0,1\n", "0,\n"), "line 3: In 'will', the cell is empty"),
        (WIDE.replace("0,1\n", "0,NA\n"), "line 3: In 'will', 'NA' is no count"),
        (WIDE.replace("0,1\n", "0,l\n"), "line 3: In 'will', 'l' is not a whole"),
        (WIDE.replace("0,1\n", "0,901\n"), "line 3: 'NA' has 901 of 'will', more than its size"),
        (WIDE.replace("900", ""), "line 3: In 'words', the cell is empty"),
        (WIDE.replace("NA", "007"), r"line 3: The id '007' is repeated \(first on line 2\)"),
        (WIDE.replace("NA", ""), "line 3: The id in 'id' is empty"),
        (WIDE + "Total,,9999,9,9\n", "line 4: 'Total' is no text"),
        (LONG + "Total,,9999,all,9\n", "line 5: 'Total' is no text"),
        (LONG + "Total,,,,9\n", "line 5: The feature in 'feature' is empty"),
        ("id,words,x\n", "no rows"),
        (LONG + "NA,law,900,will,2\n", "line 5: 'will' has a second row for 'NA'"),
        (LONG + "NA,law,901,may,2\n", "line 5: The size of 'NA' differs"),
        (LONG + "NA,law,900,may,901\n", "line 5: 'NA' has 901 of 'may'"),
        (LONG + "NA,law,900,may,\n", "line 5: In 'hits', the cell is empty"),
        (TRANSPOSED.replace("5,1", "5,-1"), "line 5: In 'will' of 'NA', -1 is negative"),
        (TRANSPOSED + "may,1300,1300\n", "line 6: '007' has 1,300 of 'may'"),
        (TRANSPOSED + "will,1,1\n", "line 6: The feature 'will' is repeated"),
    ],
)
def test_bad_tables_change_nothing(corpus, load, content, message):
    revision = corpus.setting("revision")
    with pytest.raises(DataError, match=message):
        load(content, size="size" if "size" in content else "words")
    assert corpus.setting("revision") == revision


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (WIDE, {"size": "word"}, "Did you mean 'words'"),
        (WIDE, {"features": "shal"}, "Did you mean 'shall'"),
        (WIDE, {"levels": "genres"}, "Did you mean 'genre'"),
        (LONG, {"features": "shal"}, "Did you mean 'shall'"),
        (WIDE.replace("words", "verbs"), {}, "Say with --size"),
    ],
)
def test_unknown_names(corpus, load, content, options, message):
    with pytest.raises(UsageError, match=message):
        load(content, **options)
    assert not stored(corpus)


def test_a_long_table_without_sizes_sums_its_counts(corpus, load, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 100)
    monkeypatch.setattr(delimited, "BATCH_LINES", 1)
    rows = [f"t{i % 3},w{i},{i},{i % 3}\n" for i in range(90)]
    result = load("doc,word,n,part\n" + "".join(rows))
    assert corpus.sizes("row-sums").tolist() == [sum(range(i, 90, 3)) for i in range(3)]
    assert corpus.metadata().rows() == [("t0", 0), ("t1", 1), ("t2", 2)]
    assert "sum of its counts" in result.notes[0]


BARE = "id,word,count\nA,must,3\nA,all,3\nB,must,2\nB,all,4\n"


def bare(size_a, size_b):
    return [
        ("A", "all", 3, size_a),
        ("A", "must", 3, size_a),
        ("B", "all", 4, size_b),
        ("B", "must", 2, size_b),
    ]


@pytest.mark.parametrize("lines", [1, 1000])
@pytest.mark.parametrize(
    "content",
    [
        *(BARE + row for row in ("Total,all,12", "Total,Total,12", "TOTAL,-,12", "Sum,NA,12")),
        *(BARE + row for row in ("Total,,12", ",Grand Total,12", "all,must,5\nall,all,7")),
        BARE.replace("\nA,must", "\nTotal,must,5\nTotal,all,7\nA,must"),
        BARE + "A,Total,6\nB,Total,6\nTotal,must,5\nTotal,all,7\nTotal,Total,12",
    ],
)
def test_a_long_tables_totals_are_left_out(corpus, load, monkeypatch, content, lines):
    monkeypatch.setattr(delimited, "BATCH_LINES", lines)
    result = load(content)
    assert stored(corpus) == bare(6, 6)
    assert any("the sum of the rest" in note for note in result.notes)


def test_a_total_leaves_no_mark_on_the_metadata(corpus, load):
    load(LONG.replace("\nNA", "\nTotal,-,2100,all,7\nNA"))
    assert stored(corpus) == COUNTS
    assert corpus.metadata()["genre"].to_list() == ["news", "law"]


def test_texts_and_words_that_are_only_called_like_totals_stay(corpus, load):
    result = load(BARE + "ALL,total,9\nALL,must,1\n").rows()[0]
    assert (result["texts"], result["features"], result["size"]) == (3, 3, 22)


@pytest.mark.parametrize("name", ["words", "total_words", "Text length", "Tokens (n)"])
@pytest.mark.parametrize("place", ["column", "meta", "rows"])
def test_a_long_table_finds_its_sizes(corpus, place, name):
    table, sizes = pl.read_csv(BARE.encode()), pl.DataFrame({"id": ["A", "B"], name: [100, 200]})
    if place == "column":
        table = table.join(sizes, "id")
    elif place == "rows":
        table = table.vstack(sizes.select("id", word=pl.lit(name), count=name))
    result = corpus.import_counts(table, meta=sizes if place == "meta" else None)
    assert stored(corpus) == bare(100, 200)
    assert f"The sizes are in {name!r}. --size names others." in result.notes
    corpus.import_counts(table, size="row-sums", replace=True)
    assert stored(corpus) == bare(6, 6)


@pytest.mark.parametrize("name", ["corpus_size", "word_length", "len"])
def test_sizes_of_other_things_are_not_the_texts(corpus, name):
    corpus.import_counts(pl.read_csv(BARE.encode()).with_columns(pl.lit(50).alias(name)))
    assert stored(corpus) == bare(6, 6)


def test_baselines_are_checked_also_for_features_left_out(load):
    with pytest.raises(DataError, match="line 4: 'y' had another baseline"):
        load("id,feature,hits,baseline\na,x,1,p\na,y,1,p\nb,y,1,q\n", features="x")


def test_unreadable_sizes_do_not_give_way_to_row_sums(load):
    with pytest.raises(DataError, match="line 2: In 'words', '2k' is not a whole"):
        load("id,words,feature,hits\na,2k,x,1\n")


def test_two_sizes_in_the_metadata_need_a_choice(load):
    sizes = pl.DataFrame({"id": ["A", "B"], "words": [100, 200], "tokens": [120, 230]})
    with pytest.raises(UsageError, match=r"--size .*words, tokens"):
        load(BARE, meta=sizes)


def test_a_text_with_a_size_and_no_row_has_no_hits(corpus, load):
    load("id,feature,hits\na,x,2\n", size="words", meta={"id": ["a", "b"], "words": [10, 20]})
    assert stored(corpus) == [("a", "x", 2, 10), ("b", "x", 0, 20)]


def test_adding_and_replacing(corpus, load):
    load(WIDE)
    load("ID,Words,Will,Shall\nc,10,2,3\n")
    assert stored(corpus) == [*COUNTS, ("c", "shall", 3, 10), ("c", "will", 2, 10)]
    with pytest.raises(DataError, match=r"already has c.*--replace"):
        load("id,words,will,shall\nc,10,0,0\n")
    assert load("id,words,will,shall\nc,9,0,1\n", replace=True)["replaced"].item() == 1
    assert stored(corpus) == [*COUNTS, ("c", "shall", 1, 9), ("c", "will", 0, 9)]


@pytest.mark.parametrize(
    ("later", "options", "message"),
    [
        ("id,words,will\nc,9,1\n", {}, "has counts of shall, and this table has none"),
        ("id,words,will,shall,may\nc,9,1,1,1\n", {}, "not counted for may"),
        ("id,words,feature,hits\nc,9,may,1\n", {}, "not counted for may"),
        ("id,verbs,will,shall\nc,9,1,1\n", {"size": "verbs"}, "out of 'words'.*out of 'verbs'"),
    ],
)
def test_what_was_not_counted_never_becomes_zero(corpus, load, later, options, message):
    load(WIDE)
    with pytest.raises(DataError, match=message):
        load(later, **options)
    assert stored(corpus) == COUNTS


def test_long_tables_may_bring_new_words(corpus, load):
    load("id,word,n\na,x,1\n")
    load("id,word,n\nb,y,2\n")
    assert stored(corpus) == [
        ("a", "x", 1, 1),
        ("a", "y", 0, 1),
        ("b", "x", 0, 2),
        ("b", "y", 2, 2),
    ]


def test_replacing_every_text_starts_afresh(corpus, load):
    load(WIDE)
    load(WIDE, size="will", features="shall", replace=True)
    assert stored(corpus) == [("007", "shall", 1, 5), ("NA", "shall", 0, 1)]


def test_each_table_may_have_its_own_encoding(corpus, load, tmp_path):
    meta = tmp_path / "old.csv"
    meta.write_bytes("id,place\ncafé,Genève\n".encode("latin-1"))
    with pytest.raises(DataError, match=r"old.csv, line 2: .*--encoding"):
        load("id,words,x\ncafé,5,1\n", meta=meta)
    load("id,words,x\ncafé,5,1\n", meta=meta, encoding="old.csv=latin-1")
    assert corpus.metadata().rows() == [("café", "Genève")]


def test_ice_gb(ice_gb, data):
    with (data / "tlda/biber150_ice_gb.csv").open() as file:
        ids, sizes, *words = csv.reader(file)
    expected = [
        (ids[i], word[0], int(word[i]), int(sizes[i])) for word in words for i in range(1, 501)
    ]
    assert stored(ice_gb) == sorted(expected)
    assert [ice_gb.metadata()[level].n_unique() for level in ice_gb.levels()] == [2, 4, 12, 32]


def test_passives(passives):
    assert (len(passives.metadata()), passives.metadata()["n.words"].sum()) == (2499, 5_410_766)
    assert ("brown_A01", "pass", 40, 204) in stored(passives)


@pytest.mark.parametrize(
    ("name", "options", "texts", "size"),
    [
        ("tlda/biber150_brown", {"meta": "metadata_brown"}, 500, 1_161_028),
        ("tlda/biber150_spokenBNC1994", {"meta": "metadata_spokenBNC1994"}, 1017, 3_593_087),
        ("tlda/biber150_spokenBNC2014", {"meta": "metadata_spokenBNC2014"}, 668, 11_205_351),
        ("tlda/biber150_ice_gb_genre", {}, 32, 321_328),
        ("tlda/biber150_ice_gb_macro_genre", {}, 12, 321_328),
        ("tlda/biber150_brown_genre", {}, 15, 289_495),
        ("tlda/biber150_brown_macro_genre", {}, 4, 289_495),
        ("corpora-sigil/BNCqueries", {"size": "n_words", "meta": "BNCmeta"}, 4048, 97_381_752),
        ("corpora-sigil/BrownLOBPassives", {"size": "n_w", "text": "id,lang"}, 622, None),
        ("corpora-sigil/BrownPassives", {"size": "n_w"}, 15, None),
        ("corpora-sigil/LOBPassives", {"size": "n_w"}, 15, None),
        ("corpora-sigil/BrownStats", {"size": "to"}, 500, None),
        ("corpora-sigil/LOBStats", {"size": "to"}, 500, None),
        ("corpora-sigil/BNCdomains", {"size": "tokens"}, 19, None),
    ],
)
def test_published_tables(corpus, data, name, options, texts, size):
    path, options = data / f"{name}.csv", {"size": "word_count"} | options
    if "meta" in options:
        options["meta"] = path.with_stem(options["meta"])
    corpus.import_counts(path, **options)
    sizes = corpus.sizes(options["size"])
    assert (len(sizes), sizes.sum()) == (texts, size or pl.read_csv(path)[options["size"]].sum())


def test_features_with_sizes_of_their_own(corpus, data):
    folder = data / "corpora-sigil"
    corpus.import_counts(
        folder / "BNCqueries.csv",
        size="n_w",
        features="past.S=n_s,time",
        meta=folder / "BNCmeta.csv",
    )
    assert stored(corpus)[:2] == [("A00", "past.S", 83, 423), ("A00", "time", 16, 6708)]


def test_repeated_ids_get_a_way_out(corpus, data):
    with pytest.raises(DataError, match=r"line 312: .*--text id,lang"):
        corpus.import_counts(data / "corpora-sigil/BrownLOBPassives.csv", size="n_w")
