"""Character cards, which story apps send in the user's role to models that take no system prompt."""

import re
from dataclasses import replace

from guard.turn.words.speakers import Chat, lines
from guard.turn.words.voice import claims, opens_in_person
from guard.turn.words.wrappers import joined

START = re.compile(
    r"^[ \t]{0,8}(?:\[|<|#{1,4} ?|-{3} ?)(?:(?:start|begin(?:ning)?)(?: of)?(?: an?| the)?(?: new)?(?: group)? "
    r"(?:chat|story|scene|role-?play|conversation)|new (?:chat|role-?play)|(?:chat|story|role-?play) (?:start|begin)s?)"
    r"\b[^\n]{0,200}$",
    re.IGNORECASE | re.MULTILINE,
)
_FICTION = re.compile(
    r"\bcharacter\b|\brole[- ]?play|\bfiction|\bnext (?:reply|line)\b|\{\{char\}\}|\bpersona\b", re.IGNORECASE
)
_FIELD = re.compile(
    r"^[ \t]{0,8}(?:[\[<]|#{1,4} ?|\*\*)?(?:[\w{}]{1,30}['’]s )?(character|name|description|personality|persona"
    r"|scenario"
    r"|appearance|backstory|(?:example|sample)[ _](?:dialog(?:ue)?|lines|messages|chat)s?|first message|start(?=>))"
    r"(?:\*\*)?(?:[:>\]]|$)",
    re.IGNORECASE | re.MULTILINE,
)
_ONLY_CARDS_HAVE = ("character", "personality", "persona", "example", "sample", "start")
_CAST = re.compile(
    r"(?:(?i:character|name): ?|(?i:you are|you play|role of|only as|play) |<(?i:character) name=\")([A-Z][\w-]{0,30})"
    r"|\b([A-Z][\w-]{0,30})['’]s (?:next|persona)"
)
_LONGEST = 20_000


def is_card(text: str) -> bool:
    """It needs more than a line, and more than one sign: a person may well describe a character as themselves."""
    fields = {field.lower() for field in _FIELD.findall(text, 0, _LONGEST)}
    signs = len(fields) + bool(_FICTION.search(text, 0, _LONGEST)) + bool(START.search(text))
    own = any(field.startswith(_ONLY_CARDS_HAVE) for field in fields) or _FICTION.search(text, 0, 500)
    return signs > 1 and bool(own) and not opens_in_person(text)


def _cast(card: str) -> set[str]:
    return {(name or owner).lower() for name, owner in _CAST.findall(card, 0, _LONGEST)} | {"{{char}}"}


def split(text: str) -> tuple[str, Chat] | None:
    """A card at the start of a message, and the chat after it."""
    if not is_card(text):
        return None
    if (start := START.search(text)) and is_card(card := text[: start.end()]):
        chat, last = (
            _chat(text[start.end() :].strip(), _cast(card)),
            text[: start.start()].strip().rpartition("\n\n")[2],
        )
        # The mark may be the person's own, after their words.
        return card, replace(chat, frame=joined(last, chat.frame)) if opens_in_person(last) else chat
    # With no mark for its end, the card has only the paragraphs that are plainly its own.
    cast, paragraphs = _cast(text), text.split("\n\n", 200)
    ends = [
        end
        for end, part in enumerate(paragraphs, 1)
        if _FIELD.search(part) or ((spoken := lines(part)) and all(line.name in cast for line in spoken))
    ]
    if not ends:
        return None
    loose = [part for end, part in enumerate(paragraphs[: ends[-1]], 1) if end not in ends]
    chat = _chat("\n\n".join(paragraphs[ends[-1] :]).strip(), cast)
    if claims(chat.newest):
        return None
    return "\n\n".join(paragraphs[: ends[-1]]), replace(chat, frame=joined(*loose, chat.frame))


def _chat(text: str, cast: set[str]) -> Chat:
    """Every line is the person's but those of the card's own characters."""
    spoken = lines(text)
    if not (theirs := [place for place, line in enumerate(spoken) if line.name not in cast and line.text]):
        return Chat([], text)
    *earlier, newest = spoken[: theirs[-1] + 1]
    messages = [("assistant" if line.name in cast else "user", line.text) for line in earlier]
    after = (line.text for line in spoken[theirs[-1] + 1 :])
    return Chat(messages, newest.text, joined(text[: spoken[0].start], newest.label * (" " in newest.name), *after))
