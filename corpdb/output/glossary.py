"""What each column of a result means. Names that share a meaning are separated by spaces."""

GLOSSARY = {
    "Counts and rates": {
        "query": "The query, as it was given.",
        "word": "The word, other attribute value or sequence that was counted.",
        "subcorpus": "A node of the hierarchy: its levels joined by slashes, or `all`.",
        "depth": "How far down the hierarchy a node is; 0 is everything.",
        "text": "A text's id.",
        "unit": "The sampling unit that the row belongs to.",
        "texts": "The number of sampling units with cases: texts, or the values of `--unit`.",
        "texts_with": "The number of sampling units with at least one hit.",
        "hits": "How many of the cases match.",
        "size": "The number of cases: words, or the matches of `--of`.",
        "baseline": "What `size` counts.",
        "estimate": "`hits / size`, times `--per`; with `--invert`, `size / hits`.",
        "conf_low conf_high": "The interval of `estimate`; in collocates and keywords, of "
        "`log_ratio`; in a trend, of `slope`.",
        "binomial_low binomial_high": "Wilson's interval, taking every case as independent.",
        "f_ss": "Predicted over observed variance. Below 1, texts differ more than predicted.",
        "n_eff": "The number of independent cases that the sample is worth.",
        "df": "The degrees of freedom of Student's t; null where the normal curve is used.",
        "bin_width": "The width of the histogram's bins under `wallis-fit`.",
        "note": "Why a value is missing, or could not be adjusted.",
    },
    "Concordance lines": {
        "position": "The match's first token in its text, counted from 1.",
        "left match right": "The context before the match, the match, and the context after it.",
    },
    "Collocates and keywords": {
        "side": "The window: both sides of the node together, or its left or right.",
        "direction": "Whether the word is attracted to the node or repelled by it.",
        "expected": "The hits in the window if the word were spread evenly.",
        "frequency": "The word's hits in the whole selection, outside the node itself.",
        "ref_hits ref_size ref_texts_with": "`hits`, `size` and `texts_with` in the reference.",
        "log_ratio": "The base-2 logarithm of the ratio of two rates. A zero count is taken as 0.5.",
        "log_dice": "14 + log2(2 hits / (the node's frequency + the word's frequency)).",
        "g2": "The log-likelihood statistic G² on pooled counts; negative below expectation.",
        "p_binomial": "The p-value from pooled counts, taking every word as independent.",
        "p2": "p². It is at most 0.01 when 99% of resampled corpora give p ≤ 0.01.",
        "p_value": "The p-value of the chosen test. The default allows for sampling by text.",
        "p_adjusted": "`p_value`, adjusted for the number of tests as `--adjust` says.",
    },
    "Comparisons and trends": {
        "a b": "The two groups of a pair.",
        "texts_a hits_a size_a estimate_a": "Group a's counts and rate.",
        "texts_b hits_b size_b estimate_b": "Group b's counts and rate.",
        "estimate_a_low estimate_a_high estimate_b_low estimate_b_high": "Each rate's interval.",
        "difference": "`estimate_a - estimate_b`.",
        "difference_low difference_high": "The interval of `difference`.",
        "log_ratio_low log_ratio_high log_ratio_se": "`log_ratio`'s interval and standard error.",
        "p_homogeneity": "The p-value for all groups having one rate; the same in every row.",
        "over": "The column that the rate is fitted against.",
        "slope": "The change in log odds per unit of `over`.",
        "se": "The standard error of `slope`; in a table of studies, of `effect`.",
        "first last": "The lowest and the highest value of `over`.",
        "first_estimate last_estimate": "The fitted rates there.",
    },
    "Dispersion measures": {
        "range": "The share of the parts that have the word.",
        "dp dp_norm": "The deviation of proportions, and the same scaled to reach 1. 0 is even.",
        "juilland_d d_a": "Juilland's D and D_A, from the parts' rates. 1 is even.",
        "d_kl": "The Kullback-Leibler divergence K of hits from sizes, as K / (1 + K). 0 is even.",
        "arf": "The average reduced frequency: hits, discounted for clumping.",
    },
    "Meta-analysis": {
        "question rule": "What was asked of the knowledge base.",
        "study subgroup": "A study's name, and the group of studies that a row is of or in.",
        "studies": "The number of studies behind the row.",
        "common_estimate common_low common_high": "The estimate and interval if all studies "
        "share one true value.",
        "pred_low pred_high": "Where the true value of a new study is expected to lie.",
        "tau2": "τ², the variance between studies, on the scale of `effect`.",
        "q q_p_value": "Cochran's Q for the differences between studies, and its p-value.",
        "i2": "I², the share of the variation that lies between studies, from 0 to 1.",
        "weight": "A study's share of the pooled estimate.",
        "effect": "A study's estimate on the scale of the analysis, such as logits.",
        "assumed needs": "The assumptions that an answer rests on, or would need.",
        "derivation": "The statements, rules and assumptions behind an answer.",
        "entailed": "Whether the rule follows.",
        "finding": "`inconsistency`, `refuted`, `biased` or `compatible`.",
        "subject line against": "The statement tested, its line, and what it is tested against.",
        "reference z": "The estimate that it is tested against, and the test statistic.",
    },
    "Calibration": {
        "check method design": "What was tried, by which method, on how many texts.",
        "words trials": "How many words were tried, and how many intervals or tests that made.",
        "coverage": "The share of intervals that hold the true rate, averaged over words.",
        "worst_tenth": "The same over the tenth of the words that fare worst.",
        "false_05 false_001": "The share of words called significant where nothing differs.",
        "power": "The share found at 0.05 once one side's hits are thinned to a third.",
    },
}
_MEANINGS = {
    name: text
    for columns in GLOSSARY.values()
    for names, text in columns.items()
    for name in names.split()
}


def meaning(column: str) -> str:
    """What a column means, as plain text; empty if it is not in the glossary."""
    return _MEANINGS.get(column, "").replace("`", "")
