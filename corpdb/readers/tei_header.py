"""What a TEI or BNC header says about a text and its speakers."""

from xml.etree.ElementTree import Element

from corpdb.readers.files import plain_name

_FIELDS = {
    "title": ("fileDesc/titleStmt/title",),
    "author": ("fileDesc/titleStmt/author", "fileDesc/sourceDesc//author"),
    "date": (
        "profileDesc/creation/date",
        "profileDesc/creation[@date]",
        "profileDesc/settingDesc//date",
        "fileDesc/sourceDesc/bibl[@type='firstEdition']//date",
        "fileDesc/sourceDesc//date",
    ),
    "idno": ("fileDesc/publicationStmt/idno",),
    "language": ("profileDesc/langUsage/language",),
    "class_code": ("profileDesc/textClass/classCode",),
    "cat_ref": ("profileDesc/textClass/catRef",),
}
_VALUE_ATTRIBUTES = ("when", "date", "ident", "key", "value", "target", "targets", "type")
_TRAITS = ("sex", "gender", "age", "birth", "death", "occupation", "education", "dialect")


def _words(element: Element) -> str:
    return " ".join(" ".join(element.itertext()).split())


def _value(element: Element) -> str:
    """A machine-readable value if there is one, else the content, else a type."""
    exact = next((element.get(name) for name in _VALUE_ATTRIBUTES[:-1] if element.get(name)), None)
    prefers_content = element.tag in ("title", "author")
    value = (prefers_content and _words(element)) or exact or _words(element)
    return (value or element.get("type", "")).removeprefix("#")


def metadata(header: Element) -> dict[str, str]:
    """Columns from a header. One that is not TEI's gives a column for each of its leaves."""
    if header.tag != "teiHeader":
        leaves = (leaf for leaf in header.iter() if not len(leaf) and leaf is not header)
        return {**header.attrib, **{leaf.tag: _value(leaf) for leaf in leaves}}
    found = {}
    for name, paths in _FIELDS.items():
        values = (_value(element) for path in paths for element in header.iterfind(path))
        found[name] = next(filter(None, values), "")
    found |= {trait.tag: _value(trait) for trait in header.iterfind("profileDesc/textDesc/*")}
    terms: dict[str, list[str]] = {}
    for term in header.iterfind("profileDesc/textClass/keywords//term"):
        terms.setdefault(term.get("type", "keywords"), []).append(_words(term))
    return {name: "; ".join(words) for name, words in terms.items()} | found


def people(header: Element) -> dict[str, dict[str, str]]:
    """Each listed person's attributes, by id."""
    found = {}
    for person in (*header.iter("person"), *header.iter("personGrp")):
        about = dict(person.attrib)
        key = about.pop("xml_id", None) or about.pop("id", None)
        for child in reversed(person):
            if child.tag == "persName":
                about["name"] = _words(child)
            elif child.tag in ("birth", "death"):
                about[child.tag] = child.get("when", "")[:4]
            elif child.tag in _TRAITS and child.tag not in person.attrib:
                about[child.tag] = _value(child)
        if key:
            found[key] = {plain_name(name): value for name, value in about.items() if value}
    return found
