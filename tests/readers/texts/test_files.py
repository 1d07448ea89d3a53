import gzip
import io
import tarfile
import unicodedata
import zipfile

import pytest

from corpdb import DataError

TEXT = "Café one.\nTwo words.\n\nNext paragraph\n"
WORDS = ["Café", "one", ".", "Two", "words", ".", "Next", "paragraph"]


@pytest.mark.parametrize("block", [24, 8_000_000])
@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        b"\xfe\xff" + TEXT.encode("utf-16-be"),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.strip(),
        TEXT.replace(" ", "\u00a0"),
        unicodedata.normalize("NFD", TEXT),
    ],
)
def test_files_as_people_save_them(read, write, content, block):
    found = read(write('it\'s [a] "cafe\u0301".txt', content).parent, block=block)
    assert found.words == {'it\'s [a] "café"': WORDS}
    assert found.spans["s"] == ["Café one .", "Two words .", "Next paragraph"]


def test_a_long_file_is_one_text_however_it_is_cut(read, write):
    write("a.txt", "Short.")
    write("b.txt", (TEXT + "\n") * 40)
    folder = write("c.txt", "Last").parent
    whole, cut = read(folder), read(folder, block=300)
    assert cut.words == whole.words == {"a": ["Short", "."], "b": WORDS * 40, "c": ["Last"]}
    assert cut.spans == whole.spans


def test_what_is_not_a_text_is_skipped_and_reported(corpus, write):
    others = [".DS_Store", "__MACOSX/._a.txt", "README.md", "scan.pdf", "old.csv", "~$x.docx"]
    for name in others:
        write(name, b"\0\xff")
    write("news/007.txt", "One two.")
    write("news/Mr. Li", "Three")
    write("empty.txt", "")
    meta = write("about.txt", "file\tyear\n007.txt\t1999\n")
    result = corpus.import_texts(meta.parent, meta=meta)
    assert corpus.metadata().rows() == [
        ("empty", "texts", None),
        ("news/007", "news", 1999),
        ("news/Mr. Li", "news", None),
    ]
    assert corpus.sizes("words").tolist() == [0, 2, 1]
    assert all(name.split("/")[0] in result.notes[0] for name in [*others, "about.txt"])
    assert "1 text is empty" in " ".join(result.notes)


def test_legacy_files_are_listed_at_once_and_named_by_glob(read, write):
    write("a.txt", "ok\ncafé".encode("latin-1"))
    write("b.txt", "да".encode("cp1251"))
    folder = write("c.txt", "né").parent
    with pytest.raises(DataError, match=r"(?s)2 files.*--encoding.*a.txt, line 2.*b.txt, line 1"):
        read(folder)
    found = read(folder, encodings=["a*=latin-1", "b.txt=windows-1251"])
    assert found.words == {"a": ["ok", "café"], "b": ["да"], "c": ["né"]}


def archive(path, members):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
            for name, content in members.items():
                file.writestr(name, content)
        return path
    with tarfile.open(path, f"w:{path.suffix[1:]}".replace("tar", "")) as file:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            if content is None:
                member.type, member.linkname = tarfile.SYMTYPE, "../secret.txt"
            member.size = len(content or b"")
            file.addfile(member, io.BytesIO(content or b""))
    return path


@pytest.mark.parametrize("suffix", [".zip", ".tar", ".tar.gz", ".tar.bz2", ".tar.xz"])
def test_an_archive_is_read_as_its_folder_would_be(read, tmp_path, suffix):
    members = {"top/z.txt": b"z", "top/g/a.txt.gz": gzip.compress(b"a b"), "__MACOSX/._z": b"\0"}
    found = read(archive(tmp_path / f"c{suffix}", members))
    assert list(found.words.items()) == [("g/a", ["a", "b"]), ("z", ["z"])]
    assert found.meta == {"g/a": {"folder": "g"}, "z": {"folder": "top"}}


def test_archives_write_nothing_and_follow_no_links(read, tmp_path):
    (tmp_path / "secret.txt").write_text("secret")
    (tmp_path / "in").mkdir()
    path = archive(tmp_path / "in/c.tar", {"../out.txt": b"a", "link.txt": None})
    assert read(path).words == {"out": ["a"]}
    assert {file.name for file in tmp_path.rglob("*")} == {"secret.txt", "in", "c.tar"}


@pytest.mark.parametrize("name", ["c.zip", "c.tar.gz"])
def test_an_archive_bomb_is_refused(read, tmp_path, name, monkeypatch):
    monkeypatch.setattr("corpdb.readers.archives.FREE_EXPANSION", 1000)
    with pytest.raises(DataError, match="expands to more than"):
        read(archive(tmp_path / name, {"a.txt": b" " * 20_000_000}))


@pytest.mark.parametrize("name", ["c.zip", "c.tar.gz", "c.tar.xz"])
def test_a_truncated_archive_is_named(read, tmp_path, name):
    path = archive(tmp_path / name, {"a.txt": b"some words"})
    path.write_bytes(path.read_bytes()[:60])
    with pytest.raises(DataError, match=f"{name}: The file cannot be read"):
        read(path)


def test_an_endless_token_is_refused(read, write):
    with pytest.raises(DataError, match=r"a.txt: .*limit of 10,000"):
        read(write("a.txt", "x" * 10_001))


def test_tagged_text(read, write):
    found = read(
        write("a", "\tThe/at 1/2/cd ///sym ./.\nA/at title/nn\n\nGo/vb on/rp !/.\n"), "tagged"
    )
    assert found.tokens["a"][1:3] == [{"word": "1/2", "pos": "cd"}, {"word": "//", "pos": "sym"}]
    assert found.spans == {
        "s": ["The 1/2 // .", "A title", "Go on !"],
        "p": ["The 1/2 // . A title", "Go on !"],
    }


def test_tagged_text_with_other_separators_and_wrapped_lines(read, write):
    path = write("a.txt", "We::P::we left::V::leave .::S::. So::R::so\ndid::V::do he::P::he")
    found = read(path, separator="::", columns=["word", "_", "lemma"])
    assert found.tokens["a"][1] == {"word": "left", "lemma": "leave"}
    assert found.spans["s"] == ["We left .", "So did he"]
    assert read(write("b.txt", "a_b_DT " * 9)).tokens["b"][0] == {"word": "a_b", "pos": "DT"}


def test_an_untagged_token_is_placed(read, write):
    with pytest.raises(DataError, match=r"a.txt, line 2: The token 'bare'"):
        read(write("a.txt", "a/x b/y\nc/x bare d/x"), "tagged")


def test_one_encoding_for_a_mixed_folder_is_refused(read, write):
    write("a.txt", "café".encode("latin-1"))
    assert read(write("b.txt", "plain").parent, encodings=["latin-1"]).words["a"] == ["café"]
    with pytest.raises(DataError, match=r"c.txt: This file is valid UTF-8"):
        read(write("c.txt", "café").parent, encodings=["latin-1"])


def test_a_taggers_columns_are_not_read_as_running_text(read, write):
    found = read(write("a.txt", "went\tVVD\tgo\n" * 10), columns=["word", "pos"])
    assert found.tokens == {"a": [{"word": "went", "pos": "VVD"}] * 10}
    assert "--reader vertical" in found.notes[0] and "first 2" in found.notes[1]
