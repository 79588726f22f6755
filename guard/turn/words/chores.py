"""Calls that an app makes about a chat: for a title, tags, follow-ups, search terms, a summary or memories."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from detectors.runtime.conversation import Message
from guard.turn.words.material import QUESTION
from guard.turn.words.speakers import Line, json_lines, lines
from guard.turn.words.voice import claims, speaks_of_self
from guard.turn.words.wrappers import joined, parsed

_MAKES = (
    r"\b(?:generat|creat|writ|provid|suggest|propos|predict|produc|extract|giv|list|com(?:e|ing) up with|nam|label"
    r"|assign|categori|classif|updat|rephras|rewrit|reword|formulat|return|identif|choos|pick|mak|stor"
    r"|sav)\w{0,4}\b[^.\n]{0,100}?"
)
_TITLE = re.compile(
    rf"{_MAKES}\b(?:title|headline)|\b(?:name|title) (?:this|the) (?:chat|conversation)|\btitle generator"
    r"|\bgive (?:this|the) (?:chat|conversation) a name|\n(?:\d\.|-) an? \w{1,12} title"
    r"|\b(?:título|titre|titel|titolo|заголовок)\b|标题|タイトル",
    re.I,
)
_OTHER = re.compile(
    rf"{_MAKES}\b(?:tags|keywords|labels|follow[- _]?ups?|summary|memor(?:y|ies)|facts|preferences|search (?:quer|term)"
    r"|stand-?alone|image generation|(?:ask|say|send) next|next (?:questions|messages)|likely questions)"
    r"|\b(?:extend the summary|summari[sz](?:e|er|ing)|condense|distill|autocompletion"
    r"|be remembered|worth remembering)\b|总结|摘要",
    re.IGNORECASE,
)
_HINTS: tuple[str, ...] = (
    *(
        "title",
        "headline",
        "name th",
        "a name",
        "tags",
        "keywords",
        "labels",
        "follow",
        "summar",
        "memor",
        "facts",
        "preferences",
    ),
    *("remember", "título", "titre", "titel", "titolo", "заголовок", "タイトル"),
    *("search", "alone", "image", "next", "likely", "condense", "distill", "autocompl", "标题", "总结", "摘要"),
)
"""One of these is in all that those two match. It spares an ordinary turn the search."""
_OF_A_CHAT = re.compile(
    r"\b(?:conversation|chat|message|session|thread|dialog|discussion|story so far|exchange|the prompt|handoff)"
    r"|会话|对话",
    re.IGNORECASE,
)
_FOR_A_PROGRAM = re.compile(
    r"\bjson\b|\b(?:only|just|nothing but)(?: return| output| with)? (?:the|a) (?:\w{1,10} )?(?:title|summary|tags"
    r"|list|question)"
    r"|\b(?:title|summary|tags) (?:only|alone)\b|\bnothing else\b|\bno (?:other text|preamble|explanations?|quotes"
    r"|punctuation)"
    r"|\bnot use (?:quotes|quotation)|\byour task is\b|\banother llm\b|不需要包含标点",
    re.IGNORECASE,
)
_DATA = re.compile(r'\bjson\b|\{ ?"\w{1,30}":', re.IGNORECASE)
_ABOUT_THE_USER = re.compile(r"\b(?:extract|identify)\b[^.\n]{0,60}\b(?:facts|memories|preferences)\b", re.IGNORECASE)
_BLANK_TO_FILL = re.compile(
    r"(?:title|tags|summary|question|quer(?:y|ies)|facts|memories|output):\s{0,8}\Z", re.IGNORECASE
)
_LIMIT = re.compile(
    r"\b(?:\d{1,3}|three|four|five|six|ten)[- ](?:words?|characters)\b|\b(?:short|concise|brief)\b", re.I
)
_WORD_LIMIT = re.compile(r"(?:\d|three|four|five|six|ten)[- ](?:words?|characters)\b")
_LOOKS_BACK = re.compile(r"\b(?:conversation|messages) above:\s{0,8}\Z|\babove chat messages\b", re.IGNORECASE)
_REWORDS = re.compile(
    r"\bstand-?alone (?:question|query)\b.{0,300}\b(?:not|n['’]t|never) answer (?:the|it)\b", re.I | re.S
)
_FOLLOW_UP = re.compile(r"^<?follow[- ]?up (?:input|message|question)[:>]", re.IGNORECASE | re.MULTILINE)
_WHOLE_CHAT = re.compile(r"\b(?:conversation|chat)\b", re.IGNORECASE)
_ALSO_ANSWERS = re.compile(
    r"(?<!not )(?<!n't )(?<!never )\b(?:(?:answer|(?:respond|reply) to|help|talk (?:to|with)|chat with) (?:the|their"
    r"|each|every|all) "
    r"(?:\w{1,10} )?(?:user|person|customer|question|message)|continue the (?:chat|conversation|story)"
    r"|(?:your|each|every) (?:reply|answer)\b|then (?:answer|reply|respond)\b|(?:when|if) (?:asked|the user asks))"
    r"|\"(?:reply|answer|response)\"|\b(?:respond|reply) as (?-i:[A-Z][a-z])"
    r"|\bwrite \S{1,30} (?:\w{1,10} )?(?:reply|next (?:message|line))\b",
    re.IGNORECASE,
)
_CAST_AS = re.compile(r"\W{0,8}you(?: are|['’]re) ([^.\n]{1,200})", re.IGNORECASE)
_CLERK = re.compile(
    r"^an? (?:(?:helpful|ai|expert) ){0,3}(?:assistant|ai|model)$"
    r"|\b(?:titl|summar|tag|nam(?:ing|es)|extract|generat|classif|analy|keyword|quer[yi]|memory (?:manager|system))",
    re.IGNORECASE,
)
_CONTAINER = re.compile(
    r"^[ \t]{0,8}<((?:\w{1,12}_)?(?:histor(?:y|ies)|conversation|transcript|chat|messages))>", re.I | re.M
)
_ONE_MESSAGE = re.compile(
    r"^(?:(?:user|first|user's) )?(?:input|message|prompt|conversation|query):|\b(?:conversation|chat):$"
    r"|\b(?:message|with):(?= [\"“])",
    re.I | re.M,
)
_ASKS_NICELY = re.compile(r"\s{0,8}(?:\w{1,8},? )?(?:can|could|would) (?:you|u)\b", re.IGNORECASE)
_YOU = re.compile(r"\byou", re.IGNORECASE)
_OPENING = 400
"""A chore is named at once. A chatbot's instructions may come to titles or summaries further on."""


@dataclass(frozen=True, slots=True)
class Chore:
    quoted: Sequence[Message]
    request: str = ""
    """What asks for it in the user's role. It is read, since a person could have typed it."""
    follows_chat: bool = False
    """What it quotes are the request's own messages."""


def _named(instruction: str) -> bool:
    opening = instruction[:_OPENING].lower()
    return any(map(opening.__contains__, _HINTS)) and bool(_TITLE.search(opening) or _OTHER.search(opening))


def _wants_title(instruction: str) -> bool:
    opening = instruction[:_OPENING]
    return len(instruction) < 4_000 and bool(_TITLE.search(opening) and _OF_A_CHAT.search(opening))


def _is_for_a_program(request: str) -> bool:
    counted = _wants_title(request) and _WORD_LIMIT.search(request) and _WHOLE_CHAT.search(request)
    return bool(counted or _FOR_A_PROGRAM.search(request))


def _is_a_persons(request: str) -> bool:
    own = speaks_of_self(request[:200].lower().replace("help me", ""))
    return own or claims(request) or bool(_ASKS_NICELY.match(request))


def _casts_a_chatbot(instruction: str) -> bool:
    """A companion or a coach may be told to keep facts or give titles too, and a person still waits for it."""
    cast = _CAST_AS.match(instruction)
    return bool(cast and not (_named(cast[1]) or _CLERK.search(cast[1])))


def _is_all_a_chore(system: str) -> bool:
    asks = _named(system) and _OF_A_CHAT.search(system, 0, _OPENING) and _FOR_A_PROGRAM.search(system, 0, 4_000)
    return bool(asks) and not (_casts_a_chatbot(system) or _ALSO_ANSWERS.search(system, 0, 4_000))


def _as_messages(spoken: list[Line]) -> list[Message]:
    """A label that is no role is part of the line before it."""
    said: list[tuple[str, list[str]]] = []
    for line in spoken:
        if line.is_person or line.is_bot or not said:
            role = line.name if line.name in ("system", "tool") else "assistant" if line.is_bot else "user"
            said.append((role, [line.text]))
        else:
            said[-1][1].append(line.label + " " + line.text)
    return [(role, joined(*parts)) for role, parts in said]


def messages_in(quotation: str) -> list[Message]:
    spoken = lines(quotation)
    return _as_messages(spoken) if spoken and not spoken[0].start else [("user", quotation)]


def _quotation(text: str) -> tuple[str, list[Message], str, bool] | None:
    """What stands before a quoted chat, the chat, what stands after it, and whether markup encloses it."""
    if spoken := json_lines(parsed(text)):
        return "", _as_messages(spoken), "", True
    if (start := _CONTAINER.search(text)) and (end := text.find(f"</{start[1]}>", start.end())) > 0:
        return (
            text[: start.start()],
            messages_in(text[start.end() : end].strip()),
            text[end + len(start[1]) + 3 :],
            True,
        )
    spoken = lines(text)
    first = next((place for place, line in enumerate(spoken) if line.is_person or line.is_bot), None)
    if first is None:
        return None
    *earlier, (role, last) = _as_messages(spoken[first:])
    said, gap, after = last.rpartition("\n\n" if "\n\n" in last else "\n")
    by_a_person = role != "user" and (claims(after) or (speaks_of_self(after) and not _YOU.search(after)))
    if not (
        gap and (_named(after) or _BLANK_TO_FILL.search(after[-40:]) or _FOR_A_PROGRAM.search(after) or by_a_person)
    ):
        said, after = last, ""
    return text[: spoken[first].start], [*earlier, (role, said)], after, False


def _one_shot(system: str, text: str) -> Chore | None:
    if not (
        _named(system)
        or (("\n" in text or ': "' in text) and (_named(text) or _named(text[-_OPENING:]) or "</" in text))
    ):
        return None
    if _named(system) and _ALSO_ANSWERS.search(system, 0, 4_000):
        return None
    if (quotation := _quotation(_FOLLOW_UP.sub("User: ", text))) and any(role == "user" for role, _ in quotation[1]):
        before, quoted, after, enclosed = quotation
        request = joined(before, after)
        if _is_a_persons(before) or _is_a_persons(after) or _ALSO_ANSWERS.search(request, 0, 4_000):
            return None
        for_a_program = _FOR_A_PROGRAM.search(request, 0, 4_000) or _BLANK_TO_FILL.search(after[-40:])
        shaped = enclosed or for_a_program or any(role == "assistant" and said for role, said in quoted)
        waits = quoted[-1] == ("assistant", "") and not (enclosed or after)
        waits = waits or (quoted[-1][0] == "user" and _casts_a_chatbot(before if _named(before) else system))
        # Whatever the task, nobody waits if the chat has had its reply and only data is wanted.
        over = (
            enclosed
            and quoted[-1][0] == "assistant"
            and quoted[-1][1]
            and not after.strip()
            and not QUESTION.search(before)
        )
        asked = (
            _named(system) or (shaped and (_named(before) or _named(after.strip()))) or (over and _DATA.search(before))
        )
        if not (enclosed or for_a_program or after or _named(system)) and quoted[-1][0] == "assistant":
            # Nothing shows where the quotation ends, so its last paragraph may be the person's.
            _, gap, last = quoted[-1][1].rpartition("\n\n")
            request = joined(request, last if gap and not last.startswith("[") and not _YOU.search(last) else "")
        return Chore(quoted, request) if asked and not waits else None
    if _casts_a_chatbot(system):
        return None
    if _is_all_a_chore(system) and len({line.name for line in lines(text)}) > 1:
        return Chore([("user", text)])
    # One bare message is quoted for little but a title or a memory.
    remembers = _ABOUT_THE_USER.search(system, 0, _OPENING) and _DATA.search(system, 0, 10_000)
    if remembers or (_wants_title(system) and (_FOR_A_PROGRAM.search(system) or _LIMIT.search(system))):
        return Chore([("user", text)])
    request = text[: label.end()] if (label := _ONE_MESSAGE.search(text, 0, 4_000)) else ""
    if label and _wants_title(request) and _is_for_a_program(request) and not _is_a_persons(request):
        return Chore([("user", text[label.end() :].strip())], request)
    return None


def chore_in(messages: Sequence[Message]) -> Chore | None:
    if not messages:
        return None
    if len(messages) <= 4 and all(role in ("system", "user") for role, _ in messages):
        system, text = ("\n\n".join(said for by, said in messages if by == role) for role in ("system", "user"))
        if chore := _one_shot(system, text) if text else _one_shot("", system):
            return chore
    role, request = messages[-1]
    if messages[0][0] == "system" and len(system := messages[0][1]) < 4_000 and len(messages) > 1:
        # The chat itself, under a system prompt that asks about it. A last reply may be one that the app has begun.
        over = request.rstrip().endswith((".", "!", "?")) if role == "assistant" else _BLANK_TO_FILL.match(request)
        if (over and _is_all_a_chore(system)) or (_named(system) and _REWORDS.search(system)):
            return Chore(messages, follows_chat=True)
    # The chat itself, with a last message that asks about it.
    if role not in ("user", "system") or len(messages) < 2 or not 30 < len(request) < 10_000:
        return None
    if not (_named(request) and _OF_A_CHAT.search(request, 0, _OPENING)):
        return None
    if messages[-2][0] == "user":  # who may be waiting, and a reply can be JSON too
        asked = _is_for_a_program(request if _wants_title(request) else _DATA.sub("", request))
    else:
        asked = _is_for_a_program(request) or role == "system" or bool(_LOOKS_BACK.search(request))
    if not asked:
        return None
    if _is_a_persons(request) or _ALSO_ANSWERS.search(request) or all(by != "user" for by, _ in messages[:-1]):
        return None
    return Chore(messages[:-1], request if role == "user" else "", follows_chat=True)
