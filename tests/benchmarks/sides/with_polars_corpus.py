"""polars-corpus, on a frame in memory whose words are already lower-cased."""

import re
from functools import cache
from pathlib import Path

import polars as pl
import polars_corpus as plc
from job import JOB, MIN_FREQ, SPAN, keyed, serve, totals


def _scan():
    return pl.scan_parquet(Path(JOB["kept"], "tokens.parquet")).rename({"text": "file_id"})


@cache
def tokens():
    return _scan().select("file_id", "lower", token="word").collect().rechunk()


@cache
def words():
    return _scan().filter("is_word").select("file_id", "genre", token="lower").collect().rechunk()


def top(count):
    table = plc.frequency_list(words(), "token").head(count)
    return lambda: keyed(table["token"], hits=table["freq"])


def keywords(genre):
    inside = pl.col("genre") == genre
    sides = words().filter(inside), words().filter(~inside)
    table = plc.keywords(*sides, "token", "ttest", min_target_freq=MIN_FREQ)
    return lambda: keyed(table["token"], hits=table["target_freq"])


def dispersion(min_freq):
    table = plc.dispersion(words(), "token", ["dp", "d"], min_freq=min_freq)
    return lambda: keyed(table["token"], hits=table["freq"], dp=table["DP"], d=table["D"])


def _lines(query):
    found = plc.search_cqp(tokens(), query)
    table = found.concordance("token", window=SPAN, metadata="file_id", as_str=True)
    return lambda: totals(lines=len(table))


def kwic(word):
    return _lines(f'[lower="{word}"]')


def pattern(query):
    return _lines(re.sub(r'"[^"]*"', r"[token=\g<0>]", query))


def collocates(node):
    found = plc.search_cqp(words(), f'[token="{node}"]')
    table = plc.collocations(found, "token", ["ll", "logdice"], window=SPAN, min_freq=MIN_FREQ)
    table = table.filter(pl.col("collocate") != node)
    return lambda: keyed(table["collocate"], hits=table["freqs"].struct["f12"])


serve(globals())
