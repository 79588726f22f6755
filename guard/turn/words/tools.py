"""A person's words inside a tool's result: a comment on an action that they refused, or an answer to a question."""

import re
from itertools import islice

from guard.turn.words.wrappers import INTERJECTION, joined, parsed, strings

_ASKS = re.compile(
    r"(?:^|_)(?:ask_(?:the_|a_|for_)?(?:user|human|person|follow|question|input)|clarif|elicit"
    r"|(?:user|human)_(?:input|feedback|response|answer|reply|approval|confirm|assistance|question)"
    r"|(?:request|await|wait_for)_(?:input|approval|confirmation|user$|human))|^(?:ask|human|question|prompt_user)$"
)
_FETCHES = re.compile(r"(?:^|_)(?:read|search|fetch|grep|browse|retrieve|query|lookup|list|view)(?:_|$)")
_WHO = r"\b(?:user|person|human)(?:['’]s)?\b"
_REFUSED = re.compile(
    r"\b(?:den(?:ied|y)|declin|reject|refus|cancel|interrupt|approved|not want|n['’]t want|skipped)", re.I
)
_TELLS = (
    r"\b(?:said|says|answer(?:ed|s)?|repl(?:y|ied)|respon(?:se|ded)|wrote|typed|feedback|reason|comment|message|note"
    r"|context|input|instead)\b"
)
_LEAD_IN = re.compile(rf"(?>[^\n]{{0,120}}?{_WHO})[^:]{{0,400}}?{_TELLS}[^:\n]{{0,40}}:", re.IGNORECASE)
_ABOUT_THEM = re.compile(rf"\W{{0,4}}(?:error\W{{1,3}})?(?:the )?{_WHO}", re.IGNORECASE)
_TAGGED = re.compile(r"\s{0,8}<(feedback|answer|user_\w{1,12})>(.*)</\1>", re.DOTALL)
_PAIR = re.compile(r"\"([^\"]{1,500})\"=\"")
_THEIR_KEY = re.compile(r"(?:user|human)_?(?:response|answers?|feedback|comment|message|reply|input|said|note)", re.I)
_COMMENT_KEY = re.compile(r"feedback|comment|reason|note")
_REMINDER = "<system-reminder>"
_LONGEST = 20_000
_AS_TEXT = re.compile(r"\s{0,8}\[(\w{1,60})(?: for [^\n]{1,500})?\] Result:")


def result_as_text(text: str, reply: str) -> tuple[str, str] | None:
    """The tool and its result, from an agent that writes its calls in its replies and sends results as the user."""
    head = _AS_TEXT.match(text)
    return (head[1], text[head.end() :].strip()) if head and f"<{head[1]}>" in reply else None


def _in_json(value: object, *, asked: bool) -> str:
    if asked or not isinstance(value, dict):
        return joined(*strings(value)) if asked else ""
    refused = any(_REFUSED.search(str(value.get(key, ""))[:200]) for key in ("status", "decision", "error", "message"))
    keys = [_THEIR_KEY, _COMMENT_KEY] if refused or value.get("approved") is False else [_THEIR_KEY]
    return joined(*strings([item for key, item in value.items() if any(known.fullmatch(key) for known in keys)]))


def _after_lead_in(text: str, tool: str) -> str | None:
    """Only at a result's very start: further in, it is a page or a file that tells what some user said."""
    if not (lead := _LEAD_IN.match(text[:600])):
        return None
    if _REFUSED.search(lead[0]) or (_ABOUT_THEM.match(text) and len(lead[0]) < 100 and not _FETCHES.search(tool)):
        return text[lead.end() :]
    return None


def _question(arguments: object) -> str:
    value = parsed(arguments[:_LONGEST]) if isinstance(arguments, str) else arguments
    texts = list(islice(strings(value), 50))
    return next((text for text in reversed(texts) if "?" in text or "？" in text), texts[0] if texts else "")


def answer_in(result: str, tool: str, arguments: object = None) -> tuple[str, str] | None:
    """The question, if there was one, and the person's words."""
    tool = re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", tool[:100]).lower()
    asked, (text, _, reminder) = bool(_ASKS.search(tool)), result[:_LONGEST].partition(_REMINDER)
    text = text.partition("<environment_details>")[0].strip()
    if len(result) > _LONGEST:
        reminder = result[-_LONGEST:].partition(_REMINDER)[2]
    interjected = reminder[lead.end() :] if (lead := INTERJECTION.search(reminder, 0, 300)) else ""
    if (value := parsed(text)) is not None:
        own = _in_json(value, asked=asked)
    elif (own := _after_lead_in(text, tool) or "") or asked or _TAGGED.match(text):
        own = tagged[2] if (tagged := _TAGGED.match(own := own or text)) else own
    question = _question(arguments) if asked and own else ""
    if len(parts := _PAIR.split(own, 20)) > 1 and not parts[0].strip():
        question, own = parts[-2], joined(*(part.rpartition('"')[0] or part for part in parts[2::2]))
    own = joined(own, interjected.partition("</system-reminder>")[0])
    return (question, own) if own else None
