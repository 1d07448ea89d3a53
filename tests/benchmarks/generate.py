"""Write corpora of other sizes, shapes and formats. Everything is seeded."""

import re
import tarfile
import zipfile

import numpy as np
import polars as pl

WORD = r"\w+(?:['’.-]\w+)*"
COMMON = 1000
"""So many of the commonest words stay in place in every copy of a corpus."""


def read(folder):
    """A corpus's metadata, with each text in the column `body`."""
    meta = pl.read_csv(folder / "meta.csv")
    return meta.with_columns(
        body=pl.Series([(folder / "texts" / n).read_text() for n in meta["text"]])
    )


def write(folder, names, bodies):
    folder.mkdir(exist_ok=True)
    for name, body in zip(names, bodies, strict=True):
        (folder / name).write_text(body)


def heaps_exponent(words, texts, rng):
    """The slope of log types on log words, over the last nine tenths of the shuffled texts."""
    words = words[np.argsort(rng.permutation(texts.max() + 1)[texts], kind="stable")]
    firsts = np.sort(np.unique(words, return_index=True)[1])
    lengths = np.geomspace(len(words) / 10, len(words), 20)
    return np.polyfit(np.log(lengths), np.log(np.searchsorted(firsts, lengths)), 1)[0]


def copies(bodies, multiple):
    """The texts, then variants of them whose vocabulary grows by Heaps' law.

    In each variant, words beyond the commonest trade places with others of like frequency, which
    makes new n-grams, and as many rare words as the law asks for become words never seen before.
    """
    yield bodies
    rng = np.random.default_rng(1)
    split = bodies.str.extract_all(rf"{WORD}|\W+")
    lengths, flat = split.list.len().to_numpy(), split.explode()
    pieces = flat.unique().sort()
    codes = flat.cast(pl.Enum(pieces)).to_physical().to_numpy()
    del split, flat
    lower, is_word = pieces.str.to_lowercase(), pieces.str.contains(r"^\w").to_numpy()
    types = lower.unique().sort()
    type_of = lower.cast(pl.Enum(types)).to_physical().to_numpy()
    words, texts = is_word[codes], np.repeat(np.arange(len(bodies)), lengths)
    exponent = heaps_exponent(type_of[codes[words]], texts[words], rng)
    counts = np.bincount(type_of[codes[words]], minlength=len(types))
    ranked = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    rare, starts = ranked[COMMON:], np.cumsum(lengths) - lengths
    moves = pl.Series(np.isin(type_of, rare))
    for copy in range(1, multiple):
        places = np.arange(len(types))
        places[rare] = rare[np.lexsort((rng.random(len(rare)), -np.log2(counts[rare]).round()))]
        wanted = round(len(ranked) * ((copy + 1) ** exponent - copy**exponent))
        new = rare[np.argsort(rng.exponential(size=len(rare)) * counts[rare] ** 2.0)[:wanted]]
        ending = "q" + "".join(chr(ord("a") + int(digit)) for digit in str(copy))
        spelled = types.clone().scatter(new, types.gather(new) + ending).gather(places[type_of])
        spelled = spelled.zip_with(pieces == lower, spelled.str.to_titlecase())
        spelled = spelled.zip_with(moves, pieces).gather(codes)
        yield [spelled.slice(*at).str.join().item() for at in zip(starts, lengths, strict=True)]


def grown(folder, base, multiple, zipped=False):
    """`multiple` times the base corpus, as files or as a zip archive per copy."""
    texts, metas = read(base), []
    for copy, bodies in enumerate(copies(texts["body"], multiple)):
        metas.append(texts.drop("body").with_columns(text=f"c{copy:03}_" + pl.col("text")))
        if zipped:
            with zipfile.ZipFile(folder / f"{copy:03}.zip", "w", 8, compresslevel=1) as archive:
                for name, body in zip(metas[-1]["text"], bodies, strict=True):
                    archive.writestr(name, body)
        else:
            write(folder / "texts", metas[-1]["text"], bodies)
    pl.concat(metas).write_csv(folder / "meta.csv")


def hundredth(folder, source):
    """Every hundredth text of a corpus, under a new id."""
    meta = pl.read_csv(source / "meta.csv").gather_every(100)
    bodies = ((source / "texts" / name).read_text() for name in meta["text"])
    write(folder / "texts", "new_" + meta["text"], bodies)
    meta.with_columns(text="new_" + pl.col("text")).write_csv(folder / "meta.csv")


def tweets(folder, base, count):
    """A table of texts of 5 to 25 words, cut at random from the base corpus."""
    rng = np.random.default_rng(1)
    flat = read(base).select("genre", word=pl.col("body").str.extract_all(r"\S+")).explode("word")
    starts, lengths = rng.integers(len(flat) - 25, size=count), rng.integers(5, 26, count)
    places = pl.DataFrame({"start": starts, "end": starts + lengths}).with_row_index("id")
    cut = places.select("id", at=pl.int_ranges("start", "end")).explode("at")
    cut = cut.hstack(flat[cut["at"]]).group_by("id", maintain_order=True)
    table = cut.agg(pl.col("genre").first(), text=pl.col("word").str.join(" "))
    table.write_csv(folder / "texts.csv")


def joined(folder, base, count, multiple):
    """`count` long texts that together hold `multiple` times the base corpus."""
    texts = read(base)
    names = [f"book{n:02}.txt" for n in range(count)]
    parts = np.array_split(np.arange(len(texts)), count)
    (folder / "texts").mkdir()
    for bodies in copies(texts["body"], multiple):
        for name, part in zip(names, parts, strict=True):
            with (folder / "texts" / name).open("a") as file:
                file.writelines(bodies[int(n)] + "\n" for n in part)
    genres = [("film", "other")[n % 2] for n in range(count)]
    pl.DataFrame({"text": names, "genre": genres}).write_csv(folder / "meta.csv")


def repeated_conllu(folder, archive, times):
    """The documents of a treebank, again and again under new ids."""
    with tarfile.open(archive) as tar:
        files = {
            m.name.split("/")[-1]: tar.extractfile(m).read().decode() for m in tar if m.isfile()
        }
    for n in range(times):
        bodies = (re.sub(r"(# (?:newdoc id|sent_id) = )", rf"\1c{n}_", b) for b in files.values())
        write(folder / "texts", [f"c{n}_{name}" for name in files], bodies)


def marked_up(folder, tokens):
    """Tokens as tagged text and as TEI, with a word's length for its tag."""
    word = pl.col("word")
    escaped = word.str.replace_many(["&", "<", ">"], ["&amp;", "&lt;", "&gt;"])
    texts = tokens.group_by("text", maintain_order=True).agg(
        tagged=pl.format("{}/T{}", word, word.str.len_chars()).str.join(" "),
        tei=pl.format('<w pos="T{}">{}</w>', word.str.len_chars(), escaped).str.join("\n"),
    )
    opening = '<TEI xmlns="http://www.tei-c.org/ns/1.0"><text><body><p>'
    write(folder / "tagged", texts["text"] + ".txt", texts["tagged"])
    write(
        folder / "tei", texts["text"] + ".xml", opening + texts["tei"] + "</p></body></text></TEI>"
    )
