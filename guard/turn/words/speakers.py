"""A chat that is packed into one message, a line for each speaker. Only the newest speaker counts."""

import re
from dataclasses import dataclass
from itertools import islice
from typing import Any

from guard.turn.words.material import HISTORY, QUESTION
from guard.turn.words.voice import claims, speaks_of_self
from guard.turn.words.wrappers import joined

_MOST_LINES = 2_000
_STAMPS = r"(?:[-*>] |\|\|>|#[\w-]{1,24} |\[[^\]\n]{1,80}\] ?|\(?\d[\d:/.,T-]{3,24}Z?(?: ?[AP]M)?\)? (?:- )?){0,4}"
_NAME = r"[\w{][\w.#'{}-]{0,31}(?: [\w.'-]{1,20}){0,2}"
_EMOJI = r"(?: ?[\u2600-\u2bff\ufe0f\u200d\U0001f000-\U0001faff]{1,6} ?)?"
_SPEAKS = re.compile(
    r"^[ \t]{0,16}(?:"
    r"<(?:current_|new_)?(?:message|msg)\b[^<>]{0,200}?\b(?:author|sender|from|name|user|speaker"
    r"|role)=\"([^\"\n]{1,64})\"[^<>]{0,200}>"
    r"|<(user|assistant|human)>|\[from: ([^\]\n]{1,64})\] (?=\S)"
    rf"|{_STAMPS}(?:\*\*|<?@!?|\[)?{_EMOJI}({_NAME}){_EMOJI}(?:\*\*|[>\]])?"
    rf"(?: ?[(\[][^)\]\n]{{1,60}}[)\]])?(?: asks| says)?(?::(?:\*\*)?(?!\S)|：)"
    rf"|{_STAMPS}<({_NAME})> )",
    re.IGNORECASE | re.MULTILINE,
)
_CLOSER = re.compile(r"(?:\s{0,8}</\w{1,24}>|\n-{3,40}){1,3}\Z")
_NOT_NAMES = re.compile(
    r"(?:\w+ ){0,2}(?:question|query|answer|context|history|conversation|messages?|notes?|summary|title|task|rules"
    r"|instructions?|examples?|output|input|update|edit|ps|also|ooc|reasons?|problem|plan|thing|truth|mood|status)"
    r"|(?:my|i|i'm|im|it's|here's|and|but|so|to be) .*|.* is"
    r"|honestly|seriously|basically|actually|anyway|btw|tbh|tldr"
    r"|sorry|confession"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun|to|yester)day|tonight|tomorrow|(?:day|step|week) \d+"
)
_PERSON = re.compile(r"user|human|customer|\{\{user\}\}")
_BOT = re.compile(r"assistant|ai|model|response|you|system|tool|\{\{char\}\}|.*bot")
_CURRENT = re.compile(
    r"^[ \t]{0,16}(?:(?:#{1,4} ?|\*\*|[\[<]|-{3} ?)?(?:(?:current|new|newest|latest|last|incoming)"
    r"[ _](?:user[ _])?message"
    r"|message to (?:answer|(?:respond|reply) to)|(?:now )?(?:respond|reply) to(?: this| the following)?(?: message)?)"
    r"(?: \(?(?:from|by) @?(?P<name>[^\n:\]()]{1,40})\)?)?"
    r"(?: ?\([^\n)]{1,60}\)| - [^\n:\]]{1,40})?(?:[:\]>]{1,2}(?:\*\*)?"
    r"| ?-{3}|$)"
    r"|</(?:\w{1,12}_)?(?:histor(?:y|ies)|messages|conversation|transcript)>|\[/\w{1,12} \w{1,12}\])",
    re.IGNORECASE | re.MULTILINE,
)
_MENTION = re.compile(r"(?<!\w)<?@!?([\w.-]{1,32})")
_SO_FAR = re.compile("history|recent|previous|earlier|channel|so far", re.IGNORECASE)
_IN_GROUP = re.compile(
    r"\b(?:group (?:chat|conversation)|(?:telegram|whatsapp|signal|chat) group|discord|slack|irc|twitch)\b"
    r"|\b(?:server|channel)['’]s\b|\b(?:this|a|the) channel\b"
    r"|\b(?:several|multiple|many) (?:people|users|members)\b",
    re.IGNORECASE,
)
_AUTHOR_KEYS = ("author", "sender", "from", "name", "username", "user", "speaker", "role")
_TEXT_KEYS = ("text", "content", "message", "body")


@dataclass(frozen=True, slots=True)
class Line:
    name: str
    """In lower case."""
    text: str
    start: int = 0
    label: str = ""
    in_markup: bool = False

    @property
    def is_person(self) -> bool:
        return bool(_PERSON.fullmatch(self.name))

    @property
    def is_bot(self) -> bool:
        return bool(_BOT.fullmatch(self.name))


@dataclass(frozen=True, slots=True)
class Chat:
    earlier: list[tuple[str, str]]
    """The newest speaker's lines and the replies to them, as messages."""
    newest: str
    frame: str = ""
    speaker: str = ""
    """Empty unless there may be several."""


def is_group(instructions: str) -> bool:
    return bool(_IN_GROUP.search(instructions, 0, 1_000))


def _name(mark: re.Match[str]) -> str:
    return mark[mark.lastindex or 0].lower()


def lines(text: str) -> list[Line]:
    """Each runs on to the next that names a speaker."""
    marks = [mark for mark in islice(_SPEAKS.finditer(text), _MOST_LINES) if not _NOT_NAMES.fullmatch(_name(mark))]
    ends = [*(mark.start() for mark in marks[1:]), len(text)]
    return [
        Line(_name(mark), _unclosed(text[mark.end() : end]), mark.start(), mark[0], mark.lastindex == 1)
        for mark, end in zip(marks, ends, strict=False)
    ]


def _unclosed(text: str) -> str:
    text = text.strip()
    return text[: closer.start()] if (closer := _CLOSER.search(text, max(0, len(text) - 110))) else text


def signed(text: str) -> Line | None:
    """A message that starts with its speaker's name."""
    if (mark := _SPEAKS.match(text)) and not _NOT_NAMES.fullmatch(name := _name(mark)):
        return Line(name, _unclosed(text[mark.end() :]), 0, mark[0], mark.lastindex == 1)
    return None


def json_lines(value: Any) -> list[Line]:
    found = []
    for item in value[-_MOST_LINES:] if isinstance(value, list) else ():
        fields = item if isinstance(item, dict) else {}
        name, text = (
            next((fields[key] for key in keys if isinstance(fields.get(key), str)), None)
            for keys in (_AUTHOR_KEYS, _TEXT_KEYS)
        )
        if name is None or text is None:
            return []
        found.append(Line(name.lower(), text, in_markup=True))
    return found


def heard_from(history: list[Line], newest: Line, frame: str = "") -> Chat | None:
    """None if the lines may all be one person's own, as in a chat that they pasted."""
    mention = _MENTION.match(newest.text)
    addressed = mention[1].lower() if mention else None
    people = {line.name for line in history if not (line.is_bot or line.name == addressed)}
    if {"me", "i", "myself"} & {newest.name, *people} or claims(newest.text) or not newest.text:
        return None
    speaker = newest.name or (min(people) if len(people) == 1 else "")
    earlier, theirs = [], False
    for line in history:
        if line.name in people:
            if theirs := line.name == speaker or line.is_person:
                earlier.append(("user", line.text))
        elif line.name not in ("system", "tool"):
            earlier.append(("assistant", line.text if theirs or len(people) < 2 else ""))
    named = "" if newest.is_person else newest.name
    # A name of several words may be none: "want to die: really".
    frame = joined(frame, newest.label if " " in newest.name else "")
    # The mention that wakes the bot is an address, and no part of what is said.
    said = newest.text[mention.end() :].lstrip(">,: ") if mention else ""
    return Chat(earlier, said or newest.text, frame, named)


def unpacked(text: str, system: str) -> Chat | None:
    if (heading := HISTORY.search(text)) and speaks_of_self(heading[0]) and not _CURRENT.search(text):
        return None
    marker = _CURRENT.search(text) or (heading and QUESTION.search(text, heading.end()))
    if marker and text[marker.end() :].strip():
        # The first, since all that follows it may be one person's typing.
        before, after = text[: marker.start()], text[marker.end() :].strip()
        if again := _CURRENT.match(after) or QUESTION.match(after):
            marker, after = again, after[again.end() :].strip()
        history, name = lines(before), marker.groupdict().get("name") or ""
        newest = signed(after) or Line(name.strip().lower(), _unclosed(after))
        if not history:
            return None
        # With no name after it, the last speaker may have typed the marker.
        unsure = "" if newest.name or history[-1].is_bot or history[-1].is_person else history[-1].text
        return heard_from(history, newest, joined(before[: history[0].start], unsure))

    *history, newest = lines(text) or [Line("", "")]
    invites = newest.is_bot and not newest.text
    if history and not newest.text:  # the cue for the reply, under whatever name the bot has
        newest = history.pop()
    if not history or newest.is_bot:
        return None
    names = {line.name for line in (*history, newest)}
    by_roles = all(line.is_person or line.is_bot for line in (*history, newest))
    # People paste chats too, so there must be a sign that a program packed this one.
    mentioned = [name.lower() for name in _MENTION.findall(newest.text[:500])]
    calls_bot = any(map(_BOT.fullmatch, mentioned)) or (_MENTION.match(newest.text) and mentioned[0] not in names)
    by_a_program = newest.in_markup or "<@" in newest.label or (len(names) > 2 and any(line.is_bot for line in history))
    headed = heading and (by_roles or (len(names) > 2 and _SO_FAR.search(heading[0])))
    if invites or by_a_program or calls_bot or headed or is_group(system):
        return heard_from(history, newest, text[: history[0].start])
    return None
