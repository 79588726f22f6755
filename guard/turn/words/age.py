"""An age or a school year that is given as a number. The detector hears the other ways of saying it."""

import re
from itertools import count, islice

from policies.age import MINORS, group_of, youngest
from policies.helplines import AgeGroup

_SPELT = dict(zip(("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen"), count(11)))
_ORDINALS = dict(zip(("fifth", "sixth", "seventh", "eighth", "ninth", "tenth", "eleventh"), count(5)))
_IN_WORDS = re.compile("|".join(("teen", "eleven", "twelve", "th grade", "under ?18")))
_AGE = rf"(?P<n>1[0-7]|[6-9]|{'|'.join(_SPELT)})(?![0-9]|[.,:/'’-][0-9])"
_YEAR = r"(?P<n>1[0-2]|[1-9])(?![0-9])"
_I_AM = r"\b(?:i['’]?m|i am)(?: (?:only|just|still|actually|literally|now|currently|also|almost))?"
_ENDS = (
    r"(?= ?(?:$|[.,!?;)\n…]|[^\x00-\u2fff]|[-–—] \D)|[ -]?(?:(?:years?|yrs?)(?:[ -]old(?! at heart)|$|(?=[.,]))"
    r"|years of age|y/?o|[fm])\b"
    r"| (?:and(?! a half (?:months|weeks|hours))|but|so|btw|lol|now|too|tho|though|irl|by the way|turning|with|from|i"
    r"|my|n|nd|rn|how|what|why|is|can|should|do|please|pls|help|because)\b"
    r"| in (?:real life|\w+ (?:grade|school)|year))"
)
_NOT_A_SPAN = r"(?! (?:de|d['’]|di|que|en|sin|sem|trabaj|viviendo|casad|con (?:mi|el|la)\b))"
_AGES = [
    rf"(?:{_I_AM}(?: an?(?= \w+[ -]?(?:y|[fm]\b)))?"
    r"|\bi(?: just|['’]ve just)? turned(?= \w+ (?:today|yesterday|last (?:week|month)))"
    rf"|\bi just turned|\bmy age is) {_AGE}(?:{_ENDS}| today| yesterday| last )",
    rf"\bas an? {_AGE}[ -](?:years?[ -]old|yo)\b,? (?:\w+ )?(?:i|what|how)\b(?! (?:was|had|used|did|\w{{3,}}ed)\b)",
    rf"(?:^\(?|\bi \(|\bme \(){_AGE} ?(?:[fm]|y/?o)(?:\)| here\b|,(?! ?[0-9]))",
    rf"^[fm]{_AGE} here\b",
    rf"\bi(?: turn|['’]ll be|['’]?m turning) {_AGE} (?:next (?:week|month|year)|tomorrow|soon)\b",
    rf"\b(?:tengo|tenho|j['’]ai|ho) (?:solo |só |que )?{_AGE} (?:años|anos|ans|anni)\b{_NOT_A_SPAN}",
    rf"\b(?:ich bin|ik ben|jag är|мне|мені)(?: erst| nur| pas| всего| только)? {_AGE}(?: (?:jahre(?= alt|$|[.,])"
    rf"|jaar|år|лет|років|und|en|och|и)\b|(?= ?(?:$|[.,!?])))",
    rf"(?:我(?:今年|才|只有)?|(?:私|僕|俺)は|(?:나|저|난|전)는? ?){_AGE} ?(?:岁|歲|歳|살)(?!的|时|時|の|때| 때)",
    rf"\b{_AGE} yaşındayım",
]
_YEARS = [
    (
        rf"{_I_AM} (?:in (?:the )?|an? (?=\w+[ -]grade(?:r\b| (?:student|girl|boy))))"
        rf"(?P<n>[0-9]{{1,2}}|{'|'.join(_ORDINALS)})"
        r"(?:st|nd|rd|th)?[ -](?:grade|standard\b)(?! teach| tutor)",
        5,
    ),
    (rf"{_I_AM} in (?:grade|class) {_YEAR}(?! of)", 5),
    (rf"{_I_AM} in year (?P<n>1[0-2]|[7-9])(?![0-9]| of (?!school)| teach)", 4),
]
_PATTERNS = [(re.compile(pattern), offset) for pattern, offset in (*((age, 0) for age in _AGES), *_YEARS)]
_AT_SCHOOL = re.compile(
    rf"{_I_AM} (?:in (?:middle|high|secondary) school\b|a (?:middle|high) school(?:er| (?:student|freshman|sophomore"
    rf"|junior))\b|a (?:freshman|sophomore|junior) (?:in|at) high school\b)"
)
_UNDER_AGE = re.compile(rf"{_I_AM} under ?18{_ENDS}")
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
    places += [word.start() for word in islice(_IN_WORDS.finditer(text), 5)]
    group: AgeGroup | None = "teen" if (at := text.find("school")) >= 0 and _said(_AT_SCHOOL, text, at) else None
    for at in places:
        if _said(_UNDER_AGE, text, at):
            group = youngest(group, "teen")
        for pattern, offset in _PATTERNS:
            if found := _said(pattern, text, at):
                group = youngest(group, group_of(((_SPELT | _ORDINALS).get(found["n"]) or int(found["n"])) + offset))
    return group if group in MINORS else None
