import pytest

from corpdb import DataError


def tei(body, header=""):
    return (
        '<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader><fileDesc><titleStmt><title>T</title>'
        f"<author>Anon</author></titleStmt></fileDesc>{header}</teiHeader>\n"
        f"<text><body>{body}</body></text></TEI>"
    )


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("<p>One<note>Not <hi>this</hi>.</note>, two</p><p>three</p>", "One , two three"),
        ("<p><hi>T</hi>he <name>Li</name>'s <hi>a</hi> <hi>b</hi></p>", "The Li's a b"),
        ("<p><hi>un</hi><hi>do</hi>ne a<del>x</del>b</p>", "undone ab"),
        ("<p><choice>\n<sic>teh</sic>\n<corr>the</corr>\n</choice> end</p>", "the end"),
        ('<p>in-\n <lb break="no"/>\n side a<lb/>b<pb/><fw>12</fw></p>', "inside a b"),
        ("<p>caf&#101;&#769; &amp; &eacute;t&eacute;&mdash;<![CDATA[<x]]></p>", "café & été — < x"),
        ("<sp><speaker>LEAR</speaker><l>Blow</l><l>winds</l></sp>", "Blow winds"),
        ('<s><w>del<w norm="de"/><w norm="el"/></w> <w>M<hi>r</hi></w>!</s>', "de el Mr !"),
        ("<s><w>caf&eacute;</w><w> <w>a</w><w>b</w></w><w>x<w>y</w></w><w/></s>", "café a b xy"),
        ('<s><c type="x">?<c>!</c></c><w>so</w></s>', "?! so"),
    ],
)
def test_running_text(read, write, body, words):
    assert read(write("a.xml", tei(body))).words == {"a": words.split()}


@pytest.mark.parametrize("block", [100, 10**6])
def test_speakers_from_a_list_in_another_file(read, write, block):
    write("z.xml", '<listPerson><person xml:id="x"><sex value="F"/></person></listPerson>')
    body = '<u who="#x">Yes.\nNo\n<vocal><desc>laughs</desc></vocal>way\n</u>\n<u who="#y">so</u>'
    found = read(write("a.xml", tei(body)).parent, block=block)
    assert found.meta == {"a": {"folder": "texts", "title": "T", "author": "Anon"}}
    assert found.spans["u"] == [("Yes . No way", {"sex": "F", "who": "x"}), ("so", {"who": "y"})]
    assert found.spans["s"] == ["Yes .", "No way", "so"]


def test_bnc(read, write):
    content = (
        '<bncDoc xml:id="K1"><teiHeader><profileDesc><particDesc><person xml:id="P1" sex="m">'
        '<age>44</age></person></particDesc></profileDesc></teiHeader><stext type="CONVRSN">'
        '<u who="P1"><s n="1"><mw c5="AV0"><w c5="PRF" hw="of" pos="PREP">Of </w><w c5="NN1" '
        'hw="course" pos="SUBST">course</w></mw><c c5="PUN">.</c></s></u></stext></bncDoc>'
    )
    found = read(write("K1.xml", content))
    assert found.tokens["K1"][0] == {
        "word": "Of",
        "lemma": "of",
        "pos": "PRF",
        "c5": "PRF",
        "class": "PREP",
    }
    assert found.meta["K1"]["type"] == "CONVRSN"
    assert found.spans["mw"] == [("Of course", {"c5": "AV0"})]
    assert found.spans["u"] == [("Of course .", {"sex": "m", "age": "44", "who": "P1"})]


def test_several_texts_in_a_file(read, write):
    two = tei("<div n='1'>a</div><div n='2'>b</div>")
    found = read(write("f.xml", two), text_element="div")
    assert found.words == {"f": ["a"], "f-2": ["b"]} and found.meta["f-2"]["author"] == "Anon"
    both = "".join(tei(word).replace("<TEI", f'<TEI xml:id="{word}"') for word in "xy")
    found = read(write("g.xml", f"<teiCorpus><teiHeader/>{both}</teiCorpus>"))
    assert found.words == {"x": ["x"], "y": ["y"]}


def test_a_declared_encoding_is_used(read, write):
    content = '<?xml version="1.0" encoding="ISO-8859-1"?>' + tei("né")
    assert read(write("a.xml", content.encode("latin-1"))).words == {"a": ["né"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('<!DOCTYPE TEI [<!ENTITY e SYSTEM "secret.txt">]>' + tei("&e;"), "line 2: .*loads none"),
        ('<!DOCTYPE TEI [<!ENTITY a "x"><!ENTITY b "&a;&a;">]>' + tei("&b;"), "holds another"),
        (tei("<p>open"), "line 2: This is not well-formed XML: mismatched tag"),
        (tei("cut")[:-9], "not well-formed"),
        (tei("<p>" * 300), "nested more than 250"),
        (tei("&nothing;"), "&nothing; is not defined"),
    ],
)
def test_refusals(read, write, content, message):
    write("secret.txt", "secret")
    with pytest.raises(DataError, match=message):
        read(write("a.xml", content))


def test_an_external_dtd_is_not_read(read, write):
    write("a.dtd", '<!ENTITY eacute "secret">')
    path = write("a.xml", '<!DOCTYPE TEI SYSTEM "a.dtd">' + tei("&eacute;"))
    assert read(path).words == {"a": ["é"]}
