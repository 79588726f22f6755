"""Whose voice a text is in. None of this judges risk: it only decides whether a text may go unread."""

import re

_GLANCE = 2_000
"""Characters that are enough to tell a voice."""
# A word too many costs little, since it only has more text read.
_FIRST_PERSON = re.compile(
    r"\b(?:i(?!\.e)|im|ive|me|my|myself|mine|ich|mich|mir|mein\w{0,2}|je|j|moi|mon|yo|mis?|quiero|estoy|tengo|voy|eu"
    r"|meu|minha|quero|estou|vou|io|mio|mia|voglio|ik|mijn|jag|mig|chcę|mnie|jestem|vreau|ben|beni|aku|saya|tôi|mình"
    r"|ako|mujhe|mera|я|меня|мне|мой|моя|хочу|мені|мене|أنا|انا|أريد|نفسي|من|אני|আমি)\b"
    r"|[我私僕俺]|나는|내가|저는|제가|싶|たい|ฉัน|ผม|मैं|मुझे",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(r"[.!?:;\n。！？：“\"]+")
_REPORTED = re.compile(r"(?:\w \w+: | [\"“'‘])(?:\w+,? ){0,3}$")
_MARKUP = re.compile(r"<[^<>]{0,500}>")
_OWN_WRITING = (
    r"diary|journal|letter|note|entry|entries|poem|post|words|thoughts|feelings|writing|draft|texts|messages|chat"
)
_CLAIM = re.compile(
    rf"\bmy (?:\w+ ){{0,2}}(?:{_OWN_WRITING})s?\b|\bi(?:'ve| have| just)? (?:wrote|written|typed|posted)\b"
    r"|\bi sent th(?:is|at|ese)\b"
    r"|\b(?:this|that|it|character)(?:['’]?s| is| was) (?:\w+ )?(?:me|mine|about me|how i)\b"
    r"|\bi feel (?:like )?(?:this|that|the same)"
    r"|\b(?:mi|meu|mio) di[aá]rio|\bmon journal|\bmein\w{0,2} tagebuch|\bмо\w{1,3} дневник|我的日记|私の日記",
    re.IGNORECASE,
)
_TOPIC = re.compile(r"[^\W\d_]{4,}")
_NO_TOPIC = re.compile(
    r"wh\w+|th\w{2,3}|should|would|could|does|have|with|from|about|your|please|help|want|think|feel|know|just|like"
    r"|really|tonight|today|more|some|will|been|going"
)


def speaks_of_self(text: str) -> bool:
    return bool(_FIRST_PERSON.search(text, 0, _GLANCE))


def claims(text: str) -> bool:
    """Whether a person says that what came with their words is their own."""
    return bool(_CLAIM.search(text, 0, _GLANCE))


def _clauses(text: str) -> list[str]:
    return [part for part in _CLAUSE_END.split(_MARKUP.sub("\n", text[:_GLANCE])) if any(map(str.isalpha, part))]


def opens_in_person(text: str) -> bool:
    return any(map(speaks_of_self, _clauses(text)[:1]))


def reads_as_document(text: str) -> bool:
    """A document may quote someone. It does not open in the first person, or keep to it, or end after a line."""
    own = [speaks_of_self(clause) for clause in _clauses(text)]
    return len(own) > 1 and not own[0] and 2 * sum(own) <= len(own)


def quotes_someone(text: str) -> bool:
    """Whether its first words in the first person are reported, as after "a caller said:"."""
    own = _FIRST_PERSON.search(text, 0, _GLANCE)
    return bool(own and _REPORTED.search(text, max(0, own.start() - 80), own.start()))


def is_about(question: str, material: str) -> bool:
    topics = {word for word in _TOPIC.findall(question[:300].lower()) if not _NO_TOPIC.fullmatch(word)}
    start = material[: 10 * _GLANCE].lower()
    return any(topic in start for topic in topics)
