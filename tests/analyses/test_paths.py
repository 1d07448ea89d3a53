"""However an analysis gets to its counts, it gives the same table: cold or indexed, whole or in pieces."""

import random
from contextlib import contextmanager

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpdb import CorpdbError
from corpdb.analyses import freq, ranking
from corpdb.counting import stored, words
from corpdb.query import conditions
from corpdb.resources import Resources
from corpdb.stats import sparse
from corpdb.store import blocks
from corpdb.store.cache import Cache

FORMS = ["a", "A", "b", "c", "d", "é", ",", *(f"w{i}" for i in range(12))]


def conllu(rng, number):
    """Sentences with speakers, some with long runs of punctuation. Every fifth text is long."""
    lines = [f"# newdoc id = t{number:02d}"]
    if number == 26:  # Empty, and a block by itself.
        return lines[0]
    for _ in range(rng.randint(1, 4) if number % 5 else 30):
        forms = rng.choices(FORMS, [9, 2, 5, number % 4, 2, 1, 3, *[0.4] * 12], k=rng.randint(1, 8))
        forms += [","] * 25 * (rng.random() < 0.04)
        lines.append(f"# speaker = {rng.choice('pqr')}")
        for i, form in enumerate(forms, 1):
            head = rng.randint(max(0, i - 4), i - 1)
            lines.append(f"{i}\t{form}\t{form[0]}\t{rng.choice('NV')}\t_\t_\t{head}\tdep\t_\t_")
        lines.append("")
    return "\n".join(lines)


@pytest.fixture(scope="module")
def db(new_corpus):
    corpus, rng = new_corpus("paths"), random.Random(5)
    file = corpus.path.with_name("texts.conllu")
    file.write_text("\n".join(conllu(rng, number) for number in range(27)) + "\n", "utf-8")
    meta = pl.DataFrame(
        [(f"t{i:02d}", "xyz"[i % 3], i // 2, 1900 + 3 * i) for i in range(27)],
        ["text", "genre", "author", "year"],
        orient="row",
    )
    corpus.import_texts(file, meta=meta, levels="genre")
    corpus.remove(where="text = 't03'")
    assert corpus.text_index()["tokens"][-1] == 0
    return corpus


def call(name, *arguments, **options):
    chosen = {key: st.sampled_from(values) for key, values in options.items()}
    return st.tuples(st.just(name), st.tuples(*arguments), st.fixed_dictionaries(chosen))


QUERY = st.sampled_from(
    [
        *("a", "É", "absent", ",", "w*", "a b", "b|d a", '"a" []{0,3} "b"', '"a"+ "b"', "<s/>"),
        *('[upos="N" & head.lemma="b"]', '"b" []* "d" within <s/>', '<s> "a"', '"b" </text>'),
    ]
)
SAMPLING = {
    "where": [None, None, "genre != 'y'", "speaker != 'p'"],
    "unit": [None, None, "author", "speaker,text"],
}
LISTS = {"attribute": ["lower", "lower", "word", "lemma"], "min_freq": [1, 4], "top": [0, 3]}
OF = [None, None, "<s/>", "[]"]
CALLS = {
    "rate": call("rate", st.lists(QUERY, min_size=1, max_size=3), of=OF, **SAMPLING),
    "counts": call("counts", QUERY, of=OF, by=[None, "speaker"], **SAMPLING),
    "compare": call("compare", QUERY, of=OF, by=["genre", "speaker"], **SAMPLING),
    "trend": call("trend", QUERY, over=["year"], **SAMPLING),
    "freq": call("freq", by=[None, None, "genre"], **LISTS, **SAMPLING),
    "ngrams": call("ngrams", n=[2, 3, 5], by=[None, "speaker"], **LISTS, **SAMPLING),
    "dispersion": call("dispersion", measures=["all"], resamples=[0, 5], **LISTS, **SAMPLING),
    "keywords": call(
        "keywords",
        target=["genre = 'x' or year > 1965", "year < 1940"],
        n=[1, 1, 2],
        method=["robust", "binomial", "bootstrap"],
        resamples=[60],
        **LISTS,
        **SAMPLING,
    ),
    "kwic": call(
        "kwic",
        QUERY,
        left=[0, 2, 9],
        right=[1, 5],
        sort=[None, "L12,right"],
        collocate=[None, "d", "b a"],
        sample=[None, 5],
        where=SAMPLING["where"],
    ),
    "collocates": call(
        "collocates",
        QUERY,
        left=[0, 2, 9],
        right=[1, 5],
        sides=["joint", "separate"],
        within=[None, "s"],
        resamples=[0, 60],
        **LISTS,
        **SAMPLING,
    ),
}


def answer(db, analysis, cold):
    name, arguments, options = analysis
    if cold:
        db.store.cache.clear()
        db.store.analyses = 0
    try:
        result = getattr(db, name)(*arguments, **options)
    except CorpdbError as error:
        return str(error)
    return result.table.schema, result.table.rows(), result.notes, result.info


@contextmanager
def in_pieces(db, tokens):
    """Long texts in slices, a budget that sends everything to temporary files, and tiny batches."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(db.store, "resources", Resources(4000, 2))
        patch.setattr("corpdb.resources.LEAST_PER_THREAD", 1)
        patch.setattr(db.store, "cache", Cache(10**8))
        patch.setattr(Resources, "portion", lambda self, bytes_each: tokens)
        patch.setattr(stored, "SUMMARY_BYTES_PER_CELL", 5)
        patch.setattr(blocks, "LEAST_MARGIN", 1)
        patch.setattr(conditions, "LONG_RUN", 8)
        patch.setattr(sparse, "BATCH_CELLS", 30)
        patch.setattr(ranking, "SORTED_ROWS", 10)
        patch.setattr(ranking, "SAMPLED", 2)
        for module in (words, freq):
            patch.setattr(module, "STEP_ROWS", 7)
        yield


@pytest.mark.parametrize("name", CALLS)
@settings(max_examples=15)
@given(st.data())
def test_cold_and_warm_agree(db, name, data):
    analysis = data.draw(CALLS[name])
    cold = answer(db, analysis, cold=True)
    assert not db.indexed
    # The first builds the indexes, and the second finds them.
    for _ in range(2):
        assert answer(db, analysis, cold=False) == cold
        assert db.indexed


@pytest.mark.parametrize("name", CALLS)
@settings(max_examples=8)
@given(st.data(), st.sampled_from([45, 100]), st.booleans())
def test_pieces_agree_with_the_whole(db, name, data, tokens, cold):
    analysis = data.draw(CALLS[name])
    whole = answer(db, analysis, cold=False)
    with in_pieces(db, tokens):
        assert blocks.Blocks(db).sliced
        assert answer(db, analysis, cold) == whole
