"""Polars: tokens to Parquet, with no counts, sentences or index."""

import polars as pl
from job import files, serve, totals


def import_plain(folder):
    paths = files(folder)
    texts = pl.LazyFrame({"text": [p.stem for p in paths], "token": [p.read_text() for p in paths]})
    tokens = pl.col("token").str.extract_all(r"\w+(?:['’-]\w+)*|[^\w\s]")
    texts.with_columns(tokens).explode("token").sink_parquet("tokens.parquet")

    def answer():
        counts = {
            "texts": pl.col("text").n_unique(),
            "words": pl.col("token").str.contains(r"\w").sum(),
        }
        return totals(
            **pl.scan_parquet("tokens.parquet").select(**counts).collect().row(0, named=True)
        )

    return answer


serve(globals())
