"""What the tokeniser and the sentence rule know about single languages."""

from corpdb.errors import UsageError, unknown

_NAMES = """
    af afr afrikaans, ar ara arabic, az aze azerbaijani azeri, be bel belarusian, bg bul bulgarian,
    bn ben bengali, bs bos bosnian, ca cat catalan català, cs ces cze czech čeština, cy cym wel welsh,
    da dan danish dansk, de deu ger german deutsch, el ell gre greek, en eng english,
    eo epo esperanto, es spa spanish español, et est estonian, eu eus baq basque,
    fa fas per persian farsi, fi fin finnish suomi, fr fra fre french français francais,
    ga gle irish, gl glg galician galego, he heb hebrew, hi hin hindi, hr hrv croatian,
    hu hun hungarian magyar, hy hye arm armenian, id ind indonesian, is isl ice icelandic,
    it ita italian italiano, ja jpn japanese, ka kat geo georgian, kk kaz kazakh, km khm khmer,
    ko kor korean, la lat latin, lo lao, lt lit lithuanian, lv lav latvian, mk mkd mac macedonian,
    ms msa may malay, mt mlt maltese, my mya bur burmese, nb nob bokmål, nl nld dut dutch nederlands,
    nn nno nynorsk, no nor norwegian norsk, pl pol polish polski, pt por portuguese português,
    ro ron rum romanian, ru rus russian, sk slk slo slovak, sl slv slovenian slovene,
    sq sqi alb albanian, sr srp serbian, sv swe swedish svenska, sw swa swahili, ta tam tamil,
    te tel telugu, th tha thai, tr tur turkish türkçe, uk ukr ukrainian, ur urd urdu,
    vi vie vietnamese, zh zho chi chinese mandarin
"""
CODES = {name: names.split()[0] for names in _NAMES.split(",") for name in names.split()}

ELISIONS = {
    "fr": "[cçdjlmnst]|qu|jusqu|lorsqu|puisqu|quoiqu",
    "it": "[cdlmnstv]|un|gl|ch|(?:a|da|de|ne|su|co|que|be)ll|quest|sant|tutt|anch|neanch|com|dov|"
    "cos|quant|quand|senz|nessun|ciascun|alcun|qualcun|qualcos|mezz|buon|grand|nient|ogn|[a-z]+[ae]nt",
    "ca": "[dlmnst]",
}
"""What stands before an apostrophe as a word of its own."""

_ABBREVIATIONS = {
    None: "Mr Mrs Ms Dr Prof St Jr Sr vs cf",
    "en": "Messrs Mt Rev Hon Gen Gov Sen Rep Col Capt Lt Sgt Maj Adm Fig Vol vol pp viz approx ca "
    "Jan Feb Aug Sept Oct Nov Dec",
    "de": "Hr Fr Nr bzw ca vgl Vgl Abb Abs Bd Str Mio Mrd sog ggf evtl inkl geb z d u",
    "fr": "MM Mme Mlle Mgr Me Ste av bd env éd vol chap",
    "es": "Sra Srta Sres Dra Dña Ud Uds Vd pág núm art",
    "pt": "Sra Srs Dra Exmo Exma pág art",
    "it": "Sig sig Dott dott prof Avv avv Ing ing On on pag art",
    "nl": "dhr mevr dr prof drs ir mr bijv blz nr",
    "ru": "г гг ул им проф см стр",
}
ORDINAL_STOPS = frozenset({"cs", "da", "de", "et", "fi", "hr", "hu", "nb", "no", "sk", "sl", "tr"})
"""Languages that write 3. for third."""


def abbreviations(language: str | None) -> list[str]:
    """Forms after which a full stop does not end the sentence. No language means English."""
    return f"{_ABBREVIATIONS[None]} {_ABBREVIATIONS.get(language or 'en', '')}".split()


def language_code(name: str | None) -> str | None:
    """The ISO 639-1 code for a language's name or tag. Codes that are not listed stay as given."""
    if name is None:
        return None
    first = name.strip().lower().replace("_", "-").partition("-")[0]
    if first in CODES or (len(first) in (2, 3) and first.isascii() and first.isalpha()):
        return CODES.get(first, first)
    names = [known for known in CODES if len(known) > 3]
    raise UsageError(f"{unknown('language', first, names)} Any ISO 639 code works too.")
