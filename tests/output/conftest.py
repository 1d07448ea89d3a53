import polars as pl
import pytest

from corpdb.analyses.meta import meta_ask, meta_check, meta_entails
from corpdb.analyses.meta_pool import meta_pool
from tests.output.awkward import awkward_corpus

STUDIES = pl.DataFrame(
    {
        "study": ["$x$", "b", "c", "d", "e"],
        "hits": [0, 12, 30, 9, 20],
        "size": [20, 40, 50, 45, 20],
        "kind": ["u", "u", "v", "v", "w"],
    }
)
BASE = "(y | x): 0.24 +- 0.03\n(y | x): 0.28 +- 0.12\n(y | x): 0.6 +- 0.05\na -> x"
LATE = "year >= 2005"
CALLS = {
    "rate": lambda c: c.rate("cat"),
    "rate several": lambda c: c.rate(["cat", "dog", "absent", "the"], by="genre,year"),
    "rate flat": lambda c: c.rate(["cat", "."], by="", method="wallis-fit", per=1000),
    "rate inverted": lambda c: c.rate("own1", invert=True, method="binomial"),
    "rate no hits": lambda c: c.rate("absent"),
    "rate one text": lambda c: c.rate("cat", where="year = 2000"),
    "freq": lambda c: c.freq(),
    "freq grouped": lambda c: c.freq(by="genre", top=4),
    "freq empty": lambda c: c.freq(min_freq=10**6),
    "ngrams": lambda c: c.ngrams(top=5),
    "kwic": lambda c: c.kwic("cat", columns="genre,year"),
    "kwic empty": lambda c: c.kwic("absent"),
    "collocates": lambda c: c.collocates("cat", resamples=100),
    "collocates classic": lambda c: c.collocates("cat", resamples=0, sides="separate"),
    "collocates few texts": lambda c: c.collocates("cat", where="year < 1992", measures="all"),
    "collocates empty": lambda c: c.collocates("absent"),
    "keywords": lambda c: c.keywords(target="year % 3 = 2"),
    "keywords empty": lambda c: c.keywords(target=LATE, min_freq=10**6),
    "compare": lambda c: c.compare("cat"),
    "compare many": lambda c: c.compare("absent", by="year"),
    "trend": lambda c: c.trend("dog", over="year", per=1000),
    "trend no hits": lambda c: c.trend("absent", over="year"),
    "dispersion": lambda c: c.dispersion(resamples=20),
    "dispersion arf": lambda c: c.dispersion(measures="arf", top=1),
    "calibrate": lambda c: c.calibrate(texts="10", draws=3, splits=1, words=4),
    "pool": lambda c: meta_pool(STUDIES, subgroup="kind"),
    "pool one": lambda c: meta_pool(STUDIES[1]),
    "pool left out": lambda c: meta_pool(STUDIES, show="leave-one-out"),
    "pool studies": lambda c: meta_pool(STUDIES, show="studies", method="penaloza"),
    "ask": lambda c: meta_ask(BASE, "y | x"),
    "ask derived": lambda c: meta_ask(BASE, "y | a", assume="unbiased"),
    "ask in vain": lambda c: meta_ask(BASE, "z | x"),
    "check": lambda c: meta_check(BASE),
    "entails": lambda c: meta_entails(BASE, "a & b -> x"),
}


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    return awkward_corpus(tmp_path_factory.mktemp("awkward"))


@pytest.fixture(scope="session", params=CALLS)
def result(request, awkward):
    """Every analysis, with ordinary, empty and degenerate results."""
    return CALLS[request.param](awkward)
