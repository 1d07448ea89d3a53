import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpdb.errors import DataError, UsageError
from corpdb.readers.decoding import decode, decode_blocks


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_byte_order_mark_wins_and_line_ends_and_accents_are_normalised(encoding, end):
    data = f"\ufeffcafe\u0301{end}x".encode(encoding)
    assert decode(data, "f") == decode(data, "f", "big5") == "café\nx"


@pytest.mark.parametrize("name", ["latin-1", "Latin1", "windows-1252", "cp850", "mac_roman"])
def test_web_and_python_names_of_encodings(name):
    assert decode("café".encode(name), "f", name) == "café"


def test_a_legacy_file_is_refused_with_its_line_and_the_fix():
    with pytest.raises(DataError, match=r"old.txt, line 3: .*0xE9.*--encoding"):
        decode(b"a\r\nb\r\ncaf\xe9 x", "old.txt")
    with pytest.raises(DataError, match="line 3"):
        list(decode_blocks([b"a\nb", b"\ncaf\xe9 x"], "old.txt"))


def test_utf_16_without_a_mark_is_refused_and_can_be_named():
    data = "ab".encode("utf-16-le")
    with pytest.raises(DataError, match="utf-16le"):
        decode(data, "f")
    assert decode(data, "f", "utf-16le") == "ab"


@pytest.mark.parametrize("name", ["klingon", "zlib"])
def test_unknown_encoding(name):
    with pytest.raises(UsageError, match=name):
        decode(b"a", "f", name)


@given(st.text("ae\u0301\r\n語"), st.integers(1, 5), st.sampled_from(["utf-8", "utf-16"]))
def test_blocks_give_what_the_whole_gives(text, size, encoding):
    data = text.encode(encoding)
    blocks = [data[i : i + size] for i in range(0, len(data), size)]
    assert "".join(decode_blocks(blocks, "f")) == decode(data, "f")
