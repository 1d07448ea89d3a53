"""A paragraph on the methods behind some results, with its references."""

from collections.abc import Sequence
from typing import Any

from corpdb.version import __version__

REFERENCES = {
    "Benjamini and Hochberg": "Benjamini, Y. and Hochberg, Y. 1995. Controlling the false "
    "discovery rate: a practical and powerful approach to multiple testing. Journal of the Royal "
    "Statistical Society B 57(1), 289–300.",
    "Dunning": "Dunning, T. 1993. Accurate methods for the statistics of surprise and "
    "coincidence. Computational Linguistics 19(1), 61–74.",
    "Lijffijt and Säily": "Lijffijt, J. and Säily, T. Adjusting p-values for heterogeneity in "
    "collocation analysis. Talk.",
    "Newcombe": "Newcombe, R. G. 1998. Interval estimation for the difference between independent "
    "proportions: comparison of eleven methods. Statistics in Medicine 17(8), 873–890.",
    "Wallis": "Wallis, S. 2020. Adapting random-instance sampling variance estimates and Binomial "
    "models for random-text sampling. London: Survey of English Usage.",
    "Wilson": "Wilson, E. B. 1927. Probable inference, the law of succession, and statistical "
    "inference. Journal of the American Statistical Association 22(158), 209–212.",
}


def _rate(info: dict[str, Any]) -> str:
    return (
        f"The sampling unit is the {info['unit']}. Rates have {info['level'] * 100:.10g}% score "
        "intervals (Wilson 1927) on an effective number of cases, an adjustment for sampling by "
        "text that follows Wallis (2020). Unlike there, the variance is estimated by a jackknife "
        "that leaves out one unit at a time, the effective number never exceeds the actual one, "
        "and the critical value is Student's t."
    )


def _collocates(info: dict[str, Any]) -> str:
    text = (
        f"Collocates are the words that occur at least {info['min_freq']} times within "
        f"{info['left']} words to the left and {info['right']} to the right of a match, tested "
        "with the log-likelihood statistic G² (Dunning 1993)"
    )
    if not info["resamples"]:
        return f"{text} on pooled counts, which takes every word as independent."
    return (
        f"{text}. They are ranked by p² (Lijffijt and Säily), from {info['resamples']:,} resamples "
        f"of the units with seed {info['seed']}, which also give percentile intervals."
    )


def _keywords(info: dict[str, Any]) -> str:
    return (
        f"Keywords set each group against the rest, for words with at least {info['min_freq']} "
        "hits. Log Ratio is the base-2 logarithm of the ratio of the two rates, with an interval "
        "made from their adjusted intervals in the manner of Newcombe (1998). The p-value is the "
        "larger of that interval's and a score test's on the effective numbers of cases, and is "
        "adjusted within each group as by Benjamini and Hochberg (1995)."
    )


def _kwic(info: dict[str, Any]) -> str:
    return f"Concordances are random samples of up to {info['sample']} lines (seed {info['seed']})."


def describe(infos: Sequence[dict[str, Any]]) -> tuple[str, list[str]]:
    """The paragraph and the references for results with these `info`s."""
    by_name = {info["analysis"]: info for info in infos}
    tellers = {"rate": _rate, "collocates": _collocates, "keywords": _keywords, "kwic": _kwic}
    sentences = [tell(by_name[name]) for name, tell in tellers.items() if name in by_name]
    text = " ".join([f"All figures were computed with corpdb {__version__}.", *sentences])
    return text, [entry for authors, entry in REFERENCES.items() if authors in text]
