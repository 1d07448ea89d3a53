import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpdb import DataError

SAMPLE = """<corpus name="c" year="1999">
<doc file="A" n="1" title='R&amp;D & more'>
<p>
<u who="x">
A&M\tNP
&lt;\tSYM
<g/>
<rule>\tYO
.\tSENT
</u>
Next\tJJ
</p>
</doc>
<doc file="A" n="2" title='R&amp;D & more'>
#\tSYM
</doc>
<doc file="B">
</doc>
</corpus>
"""


def test_quirks(read, write):
    found = read(write("f.vert", SAMPLE), columns=["word", "pos"])
    assert found.words == {"A": ["A&M", "<", "<rule>", ".", "Next", "#"], "B": []}
    assert found.meta["A"] == {
        "folder": "texts",
        "corpus_name": "c",
        "year": "1999",
        "title": "R&D & more",
    }
    assert found.spans["u"] == [("A&M < <rule> .", {"who": "x"})]
    assert found.spans["s"] == ["A&M < <rule> .", "Next", "#"]


def test_other_ideas_of_a_text(read, write):
    path = write("f.vert", SAMPLE.replace('"B"', '"B" n="3"'))
    assert list(read(path, text_id="n").words) == ["1", "2", "3"]
    with pytest.raises(DataError, match=r"line 11: This token is outside any <u>"):
        read(path, text_element="u")


def test_columns_are_never_guessed(read, write):
    found = read(write("f.xml", SAMPLE))
    assert found.tokens["A"][0] == {"word": "A&M", "column_2": "NP"}
    assert "--columns" in found.notes[-1]
    declared = write("g.vrt", "<!-- #vrt positional-attributes: lemma word -->\ngo\twent\n")
    assert read(declared).tokens == {"g": [{"word": "went", "lemma": "go"}]}


def test_a_malformed_line_is_placed(read, write):
    with pytest.raises(DataError, match=r"f.vert, line 11: 'Next JJ' is neither"):
        read(write("f.vert", SAMPLE.replace("Next\t", "Next ")))


def test_nesting_is_limited(read, write):
    with pytest.raises(DataError, match=r"line 251: .*nested more than 250"):
        read(write("f.vert", "<x>\n" * 300))


words = st.sampled_from(["a", "<b>", "</s>", "&", "#", '"', "é", "1 000", "<"])
documents = st.lists(
    st.lists(st.lists(words, min_size=1, max_size=5), max_size=4), min_size=1, max_size=4
)


@given(documents, st.sampled_from([100, 400, 10**6]), st.booleans())
def test_what_is_written_is_read_back(read, tmp_path_factory, texts, block, closed):
    lines = []
    for i, sentences in enumerate(texts):
        lines.append(f'<text id="d{i}">')
        for n, sentence in enumerate(sentences):
            lines += [f'<s n="{n}">', *(f"{word}\tT" for word in sentence), *["</s>"] * closed]
        lines += ["</text>"] * closed
    path = tmp_path_factory.getbasetemp() / "written.vrt"
    path.write_text("\n".join(lines))
    found = read(path, block=block)
    assert found.words == {f"d{i}": [w for s in text for w in s] for i, text in enumerate(texts)}
    assert found.spans["s"] == [
        (" ".join(s), {"n": str(n)}) for text in texts for n, s in enumerate(text)
    ]


@given(
    st.lists(
        st.sampled_from(
            ["<doc>", "</doc>", "<doc/>", "<s>", "</s>", "<a b=c>", "</a>", "w", "w", ""]
        ),
        max_size=14,
    )
)
def test_any_order_of_tags_keeps_every_token_or_is_refused(read, tmp_path_factory, lines):
    path = tmp_path_factory.getbasetemp() / "shuffled.vrt"
    path.write_text("\n".join(lines))
    try:
        found = read(path)
    except DataError as error:
        assert "outside any <doc>" in str(error)
    else:
        assert sum(map(len, found.words.values())) == lines.count("w")
