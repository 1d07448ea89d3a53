"""The calls that every interface must answer alike, in order, and the files that they read."""

import random

BIG = 3_000_000_000
WORDS = [
    "the",
    "the",
    "the",
    "of",
    "of",
    "NA",
    "null",
    "nan",
    "TRUE",
    "война",
    "茶",
    "λόγος",
    "café",
]
WORDS += ["שלום", "war", "peace", "shall", "will", "007"]
KB = "parent -> adult\n(y | x): 24/100\n(y | x): 0.3 ± 0.05\n(y | x): 90/100\n"


def write_inputs(folder):
    draw = random.Random(7)
    (folder / "тексты").mkdir()
    meta = ["text,genre,author,year,day,weight,signed"]
    counts = ["id,genre,words,NA,null,да"]
    for i in range(36):
        genre = ["NA", "null", "проза"][i % 3]
        weights = [draw.random() + 0.2 for _ in WORDS]
        sentences = (" ".join(draw.choices(WORDS, weights, k=9)) + " 🙂." for _ in range(12))
        (folder / f"тексты/{i:03}.txt").write_text(" ".join(sentences), "utf-8")
        about = [genre, f"é{i // 2}" * (i != 5), 1990 + i, f"2001-02-{i % 28 + 1:02}", i / 7]
        meta.append(",".join(map(str, [f"{i:03}", *about, ["true", "false", ""][i % 3]])))
        hits = (draw.randrange(BIG, 2 * BIG) for _ in range(3))
        counts.append(",".join(map(str, [f"t{i}", genre, 10 * BIG + i, *hits])))
    studies = ["study,x,n", "NA,0,20", "null,12,40", f"Ωmega,{BIG},{5 * BIG}", "d,7,31"]
    extra = ["text,mood", "000,null", "001,ясно"]
    for name, lines in {"meta": meta, "counts": counts, "studies": studies, "extra": extra}.items():
        (folder / f"{name}.csv").write_text("\n".join(lines) + "\n", "utf-8")
    (folder / "base.kb").write_text(KB, "utf-8")


def case(command, *arguments, **options):
    return command, arguments, options


TEXTS, COUNTS = "корпус.duckdb", "counts.duckdb"
CASES = [
    case("demo", "demo.duckdb"),
    case("import", TEXTS, "тексты", meta="meta.csv", levels=["genre"]),
    case("import-counts", COUNTS, "counts.csv", text="id", size="words", levels="genre"),
    case("annotate", TEXTS, "extra.csv"),
    case("info", TEXTS),
    case("texts", TEXTS),
    case("texts", TEXTS, where="genre = 'проза'", top=3),
    case("rate", TEXTS, ["NA", "null", "茶", "absent"], per=1000),
    case("rate", TEXTS, "shall", of="shall|will", by=["genre", "author"], continuity=True),
    case("rate", COUNTS, ["NA", "да"], method="wallis", level=0.9),
    case("rate", COUNTS, "null", method="binomial", population=1000 * BIG),
    case("counts", COUNTS, "null"),
    case("save-feature", TEXTS, "выбор", "shall", of="shall|will"),
    case("compare", TEXTS, "война", by="genre"),
    case("trend", TEXTS, "выбор", over="year", unit="author"),
    case("trend", TEXTS, "war", over="day"),
    case("freq", TEXTS, attribute="word"),
    case("freq", COUNTS, by="genre"),
    case("freq", TEXTS, min_freq=BIG),
    case("ngrams", TEXTS, n=2, top=40),
    case("dispersion", TEXTS, measures=["dp", "arf"], resamples=30, seed=11),
    case("kwic", TEXTS, "NA", sample=15, seed=11, columns=["day", "signed"]),
    case("kwic", TEXTS, "absent"),
    case("collocates", TEXTS, "λόγος", resamples=100, seed=11, sides="separate"),
    case("collocates", TEXTS, "absent"),
    case("keywords", TEXTS, target="genre = 'NA'", method="bootstrap", resamples=100, seed=11),
    case("keywords", COUNTS, target="genre = 'null'"),
    case("calibrate", TEXTS, texts=["10"], draws=10, splits=2, words=10, seed=11),
    case("meta ask", "base.kb", "y | x"),
    case("meta entails", "base.kb", "parent & voter -> adult"),
    case("meta check", "base.kb", all=True),
    case("meta store", TEXTS, "base.kb"),
    case("meta pool", "studies.csv", hits="x", size="n", show="studies"),
    case("meta pool", TEXTS, query="café", by="genre"),
    case("sql", COUNTS, "select sum(size) as size, null as nothing, 'NA' as na from text_counts"),
    case("sql", TEXTS, "select '' as blank, 1e-300 as tiny, -2147483648 as lowest, 2 > 1 as yes"),
    case("export", TEXTS, what="tokens", where="year < 1992", output="tokens.tsv"),
    case("report", TEXTS, "война", output="report.html", resamples=20, words=3, seed=11),
    case("remove", TEXTS, where="genre = 'NA'"),
    case("rate", TEXTS, "null"),
]
