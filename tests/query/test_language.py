import pytest

from corpdb import DataError, QueryError


@pytest.fixture(scope="module")
def school(new_corpus):
    corpus = new_corpus("school")
    corpus.import_texts(
        {
            "plain": "The teacher's in charge of Teachers. Who’s teaching? A café (U.S. style) in charge.",
            "next": "Of course. Very big red dog!",
            "tagged": [["I", "do", "n't", "e", "-", "mail", "500 000"]],
        }
    )
    return corpus


@pytest.mark.parametrize(
    ("query", "matches"),
    [
        ("TEACHERS", ["Teachers"]),
        ("teach*", ["teacher's", "Teachers", "teaching"]),
        ("teaching|teachers", ["Teachers", "teaching"]),
        ("in charge of", ["in charge of"]),
        ("in charge (of|.)", ["in charge of", "in charge ."]),
        ("in * of|red dog", ["in charge of", "red dog"]),
        ("who's", ["Who’s"]),
        ("cafe\u0301", ["café"]),
        ("teaching?", ["teaching ?"]),
        ("(", ["("]),
        ("don't", ["do n't"]),
        ("e-mail", ["e - mail"]),
        ("500 000", ["500 000"]),
        ("absent", []),
        ('"the"', []),
        ('"the"%c []{0,2} "charge"', ["The teacher's in charge"]),
        ('[word="cafe"%d]', ["café"]),
        ('"caf\\w"', ["café"]),
        ('"\\?" | "!"%l', ["?", "!"]),
        ('"big|red|Very"+ "dog"', ["Very big red dog"]),
        ('"course" []* "dog" within s', []),
        ('<s> "Of" []* "!" </s>', []),
        ('<s> "Very" []* "!" </s>', ["Very big red dog !"]),
        ('<s/> containing "course"', ["Of course ."]),
        ('"of"%c within <text id="next"/>', ["Of"]),
    ],
)
def test_what_a_query_finds(school, query, matches):
    assert school.kwic(query)["match"].to_list() == matches


@pytest.mark.parametrize(
    ("query", "message", "column"),
    [
        ('"a" [lema="be"]', "no token attribute 'lema'.*word, lower", 5),
        ('[word="a"', "ends too soon", 9),
        ("[word=a]", "quoted", 6),
        ('"a" "b', "never closed", 4),
        ('[word="(a"]', "regular expression", 7),
        ('"a)|(b"', "regular expression", 1),
        ('"a"%x', "flags", 3),
        ('"a"{3,2}', "fewer to more", 3),
        ("<para/>", "no span 'para'", 1),
        ('<s who="a"/>', "no <s> attribute 'who'", 3),
        ('[head.word="a"]', "no syntactic heads", 1),
        ("free.*", "goes in double quotes", 4),
        ("a||b", "word is missing", 2),
    ],
)
def test_an_error_points_at_the_place(school, query, message, column):
    with pytest.raises(QueryError, match=message) as caught:
        school.kwic(query)
    assert str(caught.value).splitlines()[-1] == " " * (column + 2) + "^"


@pytest.mark.parametrize(
    "query",
    [
        "(" * 5000 + '"a"' + ")" * 5000,
        "[" + "!" * 5000 + 'word="a"]',
        "a" * 200_000,
        '(("a"{1000}){1000})',
        "(a|b) " * 30,
        '"(a{1000}){1000}"',
    ],
    ids=range(6),
)
def test_queries_past_a_limit_are_refused(school, query):
    with pytest.raises(QueryError, match=r"at most|can have|too large"):
        school.kwic(query)


def test_a_pattern_that_would_backtrack_for_ever_just_fails_to_match(corpus):
    corpus.import_texts({"a": "a" * 200})
    assert len(corpus.kwic('"(a+)+b"')) == 0


def test_a_phrase_in_one_cql_value_gets_a_note_with_a_query_that_works(corpus):
    corpus.import_texts({"one": [["the", "united", "states", "and", "new york"]], "two": [["so"]]})
    for query in ('"united states"', '"the" [lower="united states"%d]', '"united states" | "and"'):
        for analysis in (corpus.kwic, corpus.rate, corpus.collocates, corpus.counts):
            note = analysis(query).notes[0]
            assert 'one token, and no token is "united states"' in note
        suggested = note.split("'")[1::2]
        assert suggested
        assert all(corpus.kwic(q)["match"].to_list() == ["united states"] for q in suggested)
    assert "its own quotes" in corpus.kwic('"united st.*"').notes[0]
    assert not corpus.kwic('"new york"').notes
    with pytest.raises(DataError, match="one token"):
        corpus.rate("united", of='"united states"')
