import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpdb import CorpdbError, DataError


def line(number, word, head="_", lemma="_"):
    return f"{number}\t{word}\t{lemma}\tX\tx\t_\t{head}\tdep\t_\tSpaceAfter=No\n"


SAMPLE = (
    "# newdoc id = a\n# meta::genre = talk\n# newpar\n# sent_id = a.1\n# text = du # x\n# s_type = q\n"
    + line("1-2", "du")
    + line(1, "de", 2, "de")
    + line(2, "le", 0)
    + line("2.1", "x")
    + line(3, "#", 2)
    + "\n# newdoc id = a\n# sent_id = a.2\n"
    + line(1, "10 000", 0)
    + "\n# newdoc id = b\n# sent_id = b.1\n"
    + line(1, "_", 0)
)


def test_an_underscore_with_no_tags_has_no_lemma(read, write):
    assert read(write("f.conllu", "1" + "\t_" * 9)).tokens == {"f": [{"word": "_"}]}


def test_documents_tokens_and_comments(read, write):
    found = read(write("f.conllu", SAMPLE))
    assert found.words == {"a": ["de", "le", "#", "10 000"], "b": ["_"]}
    assert found.tokens["a"][0] == {
        "word": "de",
        "lemma": "de",
        "upos": "X",
        "pos": "x",
        "deprel": "dep",
    }
    assert "lemma" not in found.tokens["a"][1] and found.tokens["b"][0]["lemma"] == "_"
    assert found.heads["a"] == [1, 0, -1, 0]
    assert found.meta["a"]["genre"] == "talk"
    assert found.spans["s"][0] == ("de le #", {"sent_id": "a.1", "s_type": "q"})
    assert found.spans["p"] == ["de le # 10 000"]


def test_texts_from_sentence_ids(corpus, write):
    path = write("f.conllu", SAMPLE.replace("# newdoc", "# no"))
    notes = " ".join(corpus.import_texts(path).notes)
    assert "no document marks in f.conllu" in notes and "one text" in notes
    corpus.import_texts(path, id_pattern=r"(.*)\.")
    assert corpus.metadata()["text"].to_list() == ["f", "a", "b"]


def test_files_may_differ_in_their_columns(read, write):
    write("a.conllu", line(1, "a"))
    path = write("b.conllu", "# global.columns = ID FORM MY:NER\n1\tOslo\tLOC\n")
    assert read(path.parent).tokens["b"] == [{"word": "Oslo", "my_ner": "LOC"}]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("2 b b\n", "has 10 fields between tabs, not 1"),
        (line(2, "b\tb"), "not 11"),
        (line("two", "b"), "'two' is not a word's number"),
        (line(1, "b"), "blank line missing"),
        (line(2, ""), "word is empty"),
        (line(2, "b", 3), "head '3'"),
    ],
)
def test_a_malformed_line_is_placed(read, write, bad, message):
    write("a.conllu", SAMPLE)
    with pytest.raises(DataError, match=f"b.conllu, line 43: .*{message}"):
        read(
            write("b.conllu", (line(1, "a") + "\n") * 20 + "# c\n" + line(1, "a") + bad).parent,
            block=300,
        )


def test_a_repeated_id_names_both_lines(corpus, write):
    path = write("f.conllu", "".join(f"# newdoc id = {name}\n{line(1, 'x')}\n" for name in "aba"))
    with pytest.raises(DataError, match=r"'a' is repeated: .*line 1 and .*line 7"):
        corpus.import_texts(path)


words = st.text("a#<é_ \"'-", min_size=1, max_size=3).filter(lambda word: word == word.strip())
documents = st.lists(
    st.lists(st.lists(words, min_size=1, max_size=4), max_size=4), min_size=1, max_size=4
)


@given(
    documents, st.sampled_from([200, 700, 10**6]), st.sampled_from(["\n", "\r\n"]), st.booleans()
)
def test_what_is_written_is_read_back(read, tmp_path_factory, texts, block, newline, repeat):
    content = ""
    for i, sentences in enumerate(texts):
        content += f"# newdoc id = d{i}\n# meta::n = {i}\n"
        for sentence in sentences:
            content += f"# newdoc id = d{i}\n" * repeat + line("1-2", "range")
            content += "".join(line(n, word, 1) for n, word in enumerate(sentence, 1)) + "\n"
    path = tmp_path_factory.getbasetemp() / "written.conllu"
    path.write_text(content, newline=newline)
    found = read(path, block=block)
    assert found.words == {f"d{i}": [w for s in text for w in s] for i, text in enumerate(texts)}
    assert [row["n"] for row in found.meta.values()] == [str(i) for i in range(len(texts))]
    assert found.spans["s"] == [" ".join(sentence) for text in texts for sentence in text]
    assert list(found.heads.values()) == [
        [-n for s in text for n in range(len(s))] for text in texts
    ]


@given(st.integers(0, len(SAMPLE)), st.integers(0, 40), st.text("\t\n#=_-.019 x", max_size=4))
def test_damage_gives_a_message_or_a_corpus(read, tmp_path_factory, at, length, patch):
    path = tmp_path_factory.getbasetemp() / "damaged.conllu"
    path.write_text(SAMPLE[:at] + patch + SAMPLE[at + length :])
    try:
        found = read(path)
    except CorpdbError as error:
        assert "damaged.conllu, line" in str(error)
    else:
        assert all(
            0 <= i + h < len(heads) for heads in found.heads.values() for i, h in enumerate(heads)
        )


def test_decomposed_letters_are_composed(read, write):
    text = "# newdoc id = é\n# meta::année = été\n# où = là\n" + line(1, "été", 0, "été")
    clean = read(write("a/f.conllu", text).parent)
    assert clean.spans["s"] == [("été", {"où": "là"})] and clean.meta["é"]["année"] == "été"
    assert read(write("a/f.conllu", unicodedata.normalize("NFD", text)).parent) == clean
