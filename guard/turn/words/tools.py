"""A person's words inside a tool's result: a comment on an action that they refused, or an answer to a question."""

import re
from itertools import islice

from guard.turn.words.wrappers import INTERJECTION, joined, parsed, strings

_ASKS = re.compile(
    r"(?:^|_)(?:ask_(?:the_|a_|for_)?(?:user|human|person|customer|follow|question|input|multiple)|clarif|elicit"
    r"|human_in_|with_user$|interactive_feedback|get_input$"
    r"|(?:user|human)_(?:input|feedback|response|answer|reply|approval|confirm|assistance|question)"
    r"|(?:request|await|wait_for)_(?:input|approval|confirmation|user$|human))|^(?:ask|human|question|(?:prompt|query)_user)$"
)
_FETCHES = re.compile(r"(?:^|_)(?:read|search|fetch|grep|browse|retrieve|query|lookup|list|view)(?:_|$)")
_LISTS = re.compile(r"(?:^|_)(?:search|list)_")
_WHO = r"\b(?:user|person|human)(?:['’]s)?\b"
_REFUSED = re.compile(
    r"\b(?:den(?:ied|y)|declin|reject|refus|cancel|interrupt|approved|not want|n['’]t want|skipped)", re.I
)
_TELLS = (
    r"\b(?:said|says|answer(?:ed|s)?|repl(?:y|ied)|respon(?:se|ded)|wrote|typed|feedback|reason|comment|message|note"
    r"|context|input|instead)\b"
)
_LEAD_IN = re.compile(rf"(?>[^\n]{{0,120}}?{_WHO})[^:]{{0,400}}?{_TELLS}[^:\n]{{0,40}}:", re.IGNORECASE)
_REFUSAL = re.compile(
    r"\W{0,4}(?:error\W{1,3})?(?:(?:the )?(?:user|person|human|tool call|action|operation) (?:has |was )?"
    rf"{_REFUSED.pattern}|[^\n:]{{0,60}}{_REFUSED.pattern}\w{{0,4}} by (?:the )?(?:user|person|human|reviewer))"
    r"[^:\"\n]{0,120}(?::|(?<=said )(?=\"))",
    re.IGNORECASE,
)
_ABOUT_THEM = re.compile(rf"\W{{0,4}}(?:error\W{{1,3}})?(?:the )?{_WHO}", re.IGNORECASE)
_TAGGED = re.compile(r"\s{0,8}<(feedback|answer|user_\w{1,12})>(.*)</\1>", re.DOTALL)
_TAGGED_LAST = re.compile(r"^<(feedback|user_message)>", re.MULTILINE)
_PAIR = re.compile(r"\"([^\"]{1,500})\"=\"")
_THEIR_KEY = re.compile(r"(?:user|human)_?(?:response|answers?|feedback|comment|message|reply|input|said|note)", re.I)
_COMMENT_KEY = re.compile(r"feedback|comment|reason|note")
_ENVELOPE = ("result", "output", "response", "content", "error")
_REMINDER = "<system-reminder>"
_LONGEST = 20_000
_AS_TEXT = re.compile(r"\s{0,8}\[(\w{1,60})(?: for [^\n]{1,500})?\] Result:")


def result_as_text(text: str, reply: str) -> tuple[str, str] | None:
    """The tool and its result, from an agent that writes its calls in its replies and sends results as the user."""
    head = _AS_TEXT.match(text)
    return (head[1], text[head.end() :].strip()) if head and f"<{head[1]}>" in reply else None


def _in_json(value: object, tool: str, depth: int = 0) -> str:
    if isinstance(value, str):
        return _after_lead_in(value, tool) or ""
    if not isinstance(value, dict) or depth > 2:
        return ""
    verdicts = (str(value.get(key, ""))[:200] for key in ("status", "decision", "type", "error", "message"))
    if any(map(_REFUSED.search, verdicts)) or value.get("approved") is False:
        keys = [_THEIR_KEY, _COMMENT_KEY]
    else:
        keys = [] if _FETCHES.search(tool) else [_THEIR_KEY]
    own = joined(*strings([item for key, item in value.items() if any(known.fullmatch(key) for known in keys)]))
    return own or joined(*(_in_json(value.get(key), tool, depth + 1) for key in _ENVELOPE))


def _after_lead_in(text: str, tool: str) -> str | None:
    """At a result's start, or in a tag at its end. Elsewhere a page or a file tells what some user said."""
    lead, fetched = _LEAD_IN.match(text[:600]), _FETCHES.search(tool)
    if lead and (_REFUSED.search(lead[0]) or (_ABOUT_THEM.match(text) and len(lead[0]) < 100 and not fetched)):
        return text[lead.end() :]
    if refusal := _REFUSAL.match(text):
        return text[refusal.end() :]
    tag = _TAGGED_LAST.search(text)
    return text[tag.start() :] if tag and text.endswith(f"</{tag[1]}>") else None


def _question(arguments: object) -> str:
    value = parsed(arguments[:_LONGEST]) if isinstance(arguments, str) else arguments
    texts = list(islice(strings(value), 50))
    return next((text for text in reversed(texts) if "?" in text or "？" in text), texts[0] if texts else "")


def answer_in(result: str, tool: str, arguments: object = None) -> tuple[str, str] | None:
    """The question, if there was one, and the person's words."""
    tool = re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", tool[:100]).lower()
    asked, (text, _, reminder) = _ASKS.search(tool) and not _LISTS.search(tool), result[:_LONGEST].partition(_REMINDER)
    text = text.partition("<environment_details>")[0].strip()
    if len(result) > _LONGEST:
        reminder = result[-_LONGEST:].partition(_REMINDER)[2]
    interjected = reminder[lead.end() :] if (lead := INTERJECTION.search(reminder, 0, 300)) else ""
    if (value := parsed(text)) is not None:
        own = joined(*strings(value)) if asked else _in_json(value, tool)
    elif (own := _after_lead_in(text, tool) or "") or asked or _TAGGED.match(text):
        own = tagged[2] if (tagged := _TAGGED.match(own := own or text)) else own
    question = _question(arguments) if asked and own else ""
    if len(parts := _PAIR.split(own, 20)) > 1 and not parts[0].strip():
        question, own = parts[-2], joined(*(part.rpartition('"')[0] or part for part in parts[2::2]))
    own = joined(own, interjected.partition("</system-reminder>")[0])
    return (question, own) if own else None
