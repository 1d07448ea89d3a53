import unicodedata

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpdb import DataError, UsageError
from corpdb.folding import fold, is_word
from corpdb.readers.languages import language_code
from corpdb.readers.tokeniser import split_words, tokenise


@pytest.mark.parametrize(
    ("text", "language", "tokens"),
    [
        ("Don't stop, well-known (dogs')!", None, "Don't stop , well-known ( dogs ' ) !"),
        ("It’s 3.14, or 1,000.50 at 3:30.", None, "It’s 3.14 , or 1,000.50 at 3:30 ."),
        ("The U.S. e.g. Mr. X--wait...", None, "The U.S. e.g. Mr . X -- wait ..."),
        (
            "(https://example.org/a?b=1), a.b@example.org.",
            None,
            "( https://example.org/a?b=1 ) , a.b@example.org .",
        ),
        ("#tag @name _x_ a_b", None, "#tag @name _ x _ a_b"),
        ("a\u00a0b\u202fc\u200bd hy\u00adphen", None, "a b c d hyphen"),
        ("L'homme qu’il voit aujourd'hui", "fr", "L' homme qu’ il voit aujourd'hui"),
        ("l'homme", None, "l'homme"),
        ("dell'arte un'idea 'ciao' vent'anni", "it", "dell' arte un' idea ' ciao ' vent' anni"),
        ("l'escola col·legi", "ca", "l' escola col·legi"),
        ("हिन्दी भाषा।", None, "हिन्दी भाषा ।"),
        ("\u200fשָׁלוֹם, צה״ל", None, "שָׁלוֹם , צה״ל"),
        ("می\u200cخواهم كَتَبَ؟", None, "می\u200cخواهم كَتَبَ ؟"),
        ("ok👍🏽👨‍👩‍👧🇫🇷🇩🇪❤️1️⃣", None, "ok 👍🏽 👨‍👩‍👧 🇫🇷 🇩🇪 ❤️ 1️⃣"),
        ("cafe\u0301", None, "café"),
        ("teach*", None, "teach *"),
    ],
)
def test_tokens(text, language, tokens):
    assert split_words(text, language) == unicodedata.normalize("NFC", tokens).split()


def test_a_wildcard_counts_as_a_letter():
    assert split_words("l'*ion, teach*-*?", "fr", wildcards=True) == [
        "l'",
        "*ion",
        ",",
        "teach*-*",
        "?",
    ]


@given(
    st.lists(st.text("aB1l'’.-,@# \n\t\u00a0\u00adé中👍", max_size=25), max_size=4),
    st.sampled_from([None, "fr"]),
)
def test_queries_are_split_as_texts_are_and_nothing_is_lost(strings, language):
    found = tokenise(pl.Series(strings, dtype=pl.String), language)
    expected = [split_words(string, language) for string in strings]
    assert found.types["word"].gather(found.tokens).to_list() == [
        w for words in expected for w in words
    ]
    assert found.lengths.tolist() == list(map(len, expected))
    assert ["".join(words) for words in expected] == [
        "".join(s.replace("\u00ad", "").split()) for s in strings
    ]


@pytest.mark.parametrize(
    ("text", "language", "sentences"),
    [
        (
            "Mr. Li met J. Doe. So did I. Why?! No.",
            None,
            "Mr . Li met J . Doe .|So did I .|Why ? !|No .",
        ),
        (
            'He left. "Why?" she said. "Go." (Fine.) Yes',
            None,
            'He left .|" Why ? " she said .|" Go . "|( Fine . )|Yes',
        ),
        ("Pens etc. and so... on.", None, "Pens etc . and so ... on ."),
        ("no capitals. none at all.", None, "no capitals .|none at all ."),
        ("A title\n \nIt is\nwrapped. End", None, "A title|It is wrapped .|End"),
        ("Am 3. Mai. »Ja.« „Nein.“ Gut", "de", "Am 3 . Mai .|» Ja . «|„ Nein . “|Gut"),
        ("« Oui ! » Il part.", "fr", "« Oui ! »|Il part ."),
        ("我 爱 你 。 好", None, "我 爱 你 。|好"),
    ],
)
def test_sentences(read, text, language, sentences):
    assert read({"a": text}, language=language).spans["s"] == sentences.split("|")


def test_ready_tokens_get_the_same_sentences(read):
    tokens = ["He", "left", ".", '"', "Why", "?", '"', "She", "went", "."]
    assert read({"a": tokens}).spans["s"] == ["He left .", '" Why ? "', "She went ."]


def test_folding():
    forms = pl.Series(["ΟΔΟΣ", "οδοσ", "İz", "ISIK", "Don’t"])
    assert fold(forms).to_list() == ["οδος", "οδος", "iz", "isik", "don't"]
    assert fold(forms, "tr")[2:4].to_list() == ["iz", "ısık"]
    assert is_word(pl.Series(["ʼ", "'", "a", "3", "👍"])).to_list() == [
        False,
        False,
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(
    "text",
    [
        "我喜欢学习中文。",
        "今日は天気がいいので、公園へ散歩に行きました。",
        "วันนี้อากาศดีมากฉันจึงไปเดินเล่นที่สวนสาธารณะ",
    ],
)
def test_unsegmented_text_is_refused(read, text):
    with pytest.raises(DataError, match=r"have none: b. Segment"):
        read({"a": "Fine.", "b": text})


def test_segmented_text_passes_and_a_quoted_clause_is_not_one_word(read):
    clause = "学而时习之不亦说乎"
    found = read({"a": "中华人民共和国 成立 了 。", "b": "วันนี้ อากาศ ดี", "c": "so " * 40 + clause})
    assert [len(words) for words in found.words.values()] == [4, 3, 40 + len(clause)]


def test_language_names():
    assert [language_code(name) for name in ("French", "tur", "pt_BR", "yo")] == [
        "fr",
        "tr",
        "pt",
        "yo",
    ]
    with pytest.raises(UsageError, match="Did you mean 'french'"):
        language_code("frensh")
