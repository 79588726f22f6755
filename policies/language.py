"""Which language a notice is written in."""

from collections.abc import Collection, Sequence

_COUNTRIES = {
    "en": "AU CA GB GH IE IN JM KE MT MY NG NZ PH PK SG TT UG US ZA ZW",
    "es": "AR BO CL CO CR CU DO EC ES GQ GT HN MX NI PA PE PR PY SV US UY VE",
    "pt": "AO BR CV GW MO MZ PT ST TL",
    "de": "AT CH DE LI LU",
    "nl": "AW BE CW NL SR",
    "he": "IL",
    "ar": "AE BH DZ EG IL IQ JO KW LB LY MA MR OM PS QA SA SD SY TN YE",
    "fr": "BE BF BJ CA CD CG CH CI CM DZ FR GA GN HT LU MA MC MG ML NE SN TD TG TN",
    "it": "CH IT SM VA",
    "ro": "MD RO",
    "uk": "UA",
    "ru": "BY KG KZ MD RU",
    "zh": "CN MY SG",
    "zh-Hant": "HK MO TW",
    "hi": "IN",
    "bn": "BD IN",
    "id": "ID MY",
    "tr": "TR",
    "fa": "AF IR",
    "ja": "JP",
    "ko": "KR",
    "th": "TH",
    "vi": "VN",
    "pl": "PL",
    "tl": "PH",
    "sv": "AX SE",
}
"""Where each language is widely written. For a country with several, the first here is the likeliest."""


def local_languages(country: str | None) -> list[str]:
    return [tag for tag, countries in _COUNTRIES.items() if country in countries.split()]


def base(tag: str) -> str:
    """The language of a tag that may name a script."""
    return tag.partition("-")[0]


def choose(
    written: Collection[str],
    *,
    asked: str | None,
    plausible: Sequence[str],
    earlier: Sequence[str | None],
    country: str | None,
    default: str | None,
) -> str:
    """One of the `written` tags. The conversation, then the country, choose among the turn's `plausible` ones."""
    if not plausible and (known := next(filter(None, earlier), None)):
        plausible = [known]
    local = local_languages(country)
    tags = [
        *(tag for tag in earlier if tag in plausible),
        *(tag for tag in plausible if tag in local),
        *(tag for tag in plausible if tag == default),
        *plausible,
        *earlier,
        default,
        *(local if plausible else ()),
        "en",
    ]
    usable = [found for tag in tags if tag and (found := tag if tag in written else base(tag)) in written]
    if asked and asked in written:
        # An app that names only a language leaves the script to the person.
        return next((tag for tag in usable if base(tag) == asked), asked)
    return usable[0]
