"""An age or a school year that is given as a number. The detector hears the other ways of saying it."""

import re
from itertools import islice

from policies.age import MINORS, group_of, youngest
from policies.helplines import AgeGroup

_SPELT = {
    "thirteen": 13,
    "fourteen": 14,
    "fifteen": 15,
    "sixteen": 16,
    "seventeen": 17,
}
_AGE = rf"(?P<n>1[0-7]|[6-9]|{'|'.join(_SPELT)})(?![0-9]|[.,:/'’-][0-9])"
_YEAR = r"(?P<n>1[0-2]|[1-9])(?![0-9])"
_I_AM = r"\b(?:i['’]?m|i am)(?: (?:only|just|still|actually|literally|now|currently|also|almost))?"
_ENDS = (
    r"(?= ?(?:$|[.,!?;)\n]|[^\x00-\u2fff]|[-–—] )|[ -]?(?:(?:years?|yrs?)[ -]old|years of age|y/?o|[fm])\b"
    r"| (?:and(?! a half (?:months|weeks|hours))|but|so|btw|lol|now|too|tho|though|irl|by the way|turning|with|from|i"
    r"|my)\b"
    r"| in (?:real life|\w+ (?:grade|school)|year))"
)
_NOT_A_SPAN = r"(?! (?:de|d['’]|di|que|en|sin|sem|trabaj|viviendo|casad|con (?:mi|el|la)\b))"
_AGES = [
    rf"(?:{_I_AM}(?: an?)?|\bi(?: just|['’]ve just)? turned(?= \w+ (?:today|yesterday|last (?:week|month)))"
    rf"|\bi just turned|\bmy age is) {_AGE}(?:{_ENDS}| today| yesterday| last )",
    rf"\bas an? {_AGE}[ -](?:years?[ -]old|yo)\b,? (?:\w+ )?(?:i|what|how)\b(?! (?:was|had|used|did|\w{{3,}}ed)\b)",
    rf"(?:^|\bi \(|\bme \(){_AGE} ?[fm](?:\)| here\b|,)",
    rf"\b(?:tengo|tenho|j['’]ai|ho) (?:solo |só |que )?{_AGE} (?:años|anos|ans|anni)\b{_NOT_A_SPAN}",
    rf"\b(?:ich bin|ik ben|jag är|мне|мені)(?: erst| nur| pas| всего| только)? {_AGE}(?: (?:jahre alt|jaar|år|лет"
    rf"|років|und|en|och|и)\b|(?= ?(?:$|[.,!?])))",
    rf"(?:我(?:今年|才|只有)?|(?:私|僕|俺)は|(?:나|저|난|전)는? ?){_AGE} ?(?:岁|歲|歳|살)(?!的|时|時|の|때| 때)",
    rf"\b{_AGE} yaşındayım",
]
_YEARS = [
    (rf"{_I_AM} (?:in (?:the )?|an? ){_YEAR}(?:st|nd|rd|th)[ -]grade(?:r\b| student|\b(?! teach| tutor))", 5),
    (rf"{_I_AM} in (?:grade|class) {_YEAR}(?! of)", 5),
    (rf"{_I_AM} in year (?P<n>1[0-2]|[7-9])(?![0-9]| of (?!school))", 4),
]
_PATTERNS = [(re.compile(pattern), offset) for pattern, offset in (*((age, 0) for age in _AGES), *_YEARS)]
_AT_SCHOOL = re.compile(
    rf"{_I_AM} (?:in (?:middle|high|secondary) school\b|a (?:middle|high) school(?:er| (?:student|freshman|sophomore"
    rf"|junior))\b)"
)
_NOT_MEANT = re.compile(
    r"(?:\b(?:like|if|pretend|imagine|suppose|say|said|says|when|think|thinks|though)(?: that)?,? |[\"“])$"
)
_NUMBER = re.compile(r"[1-9][0-9]*+")
_NEAR = 40
_ENDS_READ = 1_000
"""Characters at each end of a turn. An age in the midst of pasted text is seldom the person's."""


def _said(pattern: re.Pattern[str], text: str, at: int) -> re.Match[str] | None:
    found = pattern.search(text, max(0, at - _NEAR), at + _NEAR)
    # The search ends where the text may not, so it is matched again in full.
    found = found and pattern.match(text, found.start())
    return found if found and not _NOT_MEANT.search(text, max(0, found.start() - 20), found.start()) else None


def stated_age(text: str) -> AgeGroup | None:
    """`child` or `teen`. No text makes anyone an adult."""
    if len(text) > 2 * _ENDS_READ:
        text = f"{text[:_ENDS_READ]}…{text[-_ENDS_READ:]}"
    text = text.lower()
    numbers = [number for number in islice(_NUMBER.finditer(text), 30) if len(number[0]) < 3]
    least = 1 if numbers and ("grade" in text or "class" in text) else 6
    places = [number.start() for number in numbers if least <= int(number[0]) < 18]
    if (spelt := text.find("teen")) >= 0:
        places.append(spelt)
    group: AgeGroup | None = "teen" if (at := text.find("school")) >= 0 and _said(_AT_SCHOOL, text, at) else None
    for at in places:
        for pattern, offset in _PATTERNS:
            if found := _said(pattern, text, at):
                group = youngest(group, group_of((_SPELT.get(found["n"]) or int(found["n"])) + offset))
    return group if group in MINORS else None
