"""Finds what an app puts beside a person's words: retrieved documents, attachments, and notes for the model."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from guard.turn.words.voice import claims, is_about, opens_in_person, quotes_someone, reads_as_document, speaks_of_self

_MOST_MARKS = 2_000
_NOUNS = (
    r"contexts?|sources?|documents?|docs?|passages?|chunks?|excerpts?|snippets?|articles?|results?|references?"
    r"|knowledge(?:[ _-]?base)?(?:_qa_info)?|files?(?:_info|_contents?)?|attachments?|materials?|memor(?:y|ies)"
    r"|retrieved|kb|lore|world[ _-]?info"
)
_DOCUMENTS = rf"(?:[a-z]{{2,12}}[_-]|(?:retrieved|relevant|attached|reference|search|web|rag|new) ?){{0,2}}(?:{_NOUNS})"
NAMES_MATERIAL = re.compile(_DOCUMENTS, re.IGNORECASE)
_NOTES = (
    r"system[_-](?:reminder|context|note|message|info)s?|environment[_-](?:details|context)|ide[_-]\w{1,20}"
    r"|additional[_-]data|user[_-](?:info|instructions)|(?:local-command|bash)-std(?:out|err)|task-notification"
    r"|(?:tool|function)[_-](?:results?|response|output)|(?:open|current)[_-]files?|editor[_-]?context"
)
_TAG = re.compile(rf"<(/?)(?:({_NOTES})|({_DOCUMENTS}))(\s[^<>]{{0,1000}})?>", re.IGNORECASE)
_BANNER = re.compile(
    r"^[ \t]{0,8}(?:<!--|\[|[-=]{3,40}) ?(?P<end>END (?:OF )?|/)?(?:BEGIN |START (?:OF )?)?"
    rf"(?P<name>SYSTEM CONTEXT|{_DOCUMENTS})\b(?P<detail>[^\n\]>]{{0,80}})(?:>|\]:?|(?<=[-=]{{3}}))",
    re.IGNORECASE | re.MULTILINE,
)
_FILE_BANNERS = (
    ("[file content begin]", "[file content end]"),
    ("--- Content from referenced files ---", "--- End of content ---"),
)
_APP_SPEAKS = re.compile(
    r"\A\s*[#<{\[]|\b(?:user|files?|context|reminder|tools?|todo|tasks?|mode|editor|terminal|contents|director(?:y|ies)"
    r"|session|output|instructions|lines|project|hook|tabs?|selected)\b|\w/\w|<\w{1,20}_\w{1,20}>",
    re.IGNORECASE,
)

_LINE = r"^[ \t]{0,16}(?:#{1,4} ?|\*\*|\[)?"
_LABEL_END = r"(?:\*\*|\])?[ \t]?(?:[:：](?:\*\*)?|\r?$)"
_HEADING = re.compile(
    rf"{_LINE}(?:(?:here (?:is|are) (?:the |some )?)?(?:{_DOCUMENTS}|background|kontext|contexto|contexte|contesto"
    rf"|контекст|上下文|参考资料|已知信息)(?:\(s\))?"
    rf"(?: information(?: [\w ]{{0,30}}is below[^\n:]{{0,60}})?)?{_LABEL_END}"
    r"|[^\n:]{1,60}\(untrusted[^\n)]{0,40}\):"
    r"|(?P<sentence>(?=[^\n]{1,300}:[ \t\r]{0,8}$)[^\n]{0,280}\b(?:context|documents|excerpts|passages"
    r"|snippets|using the following information|following (?:citations|sources))\b[^\n]*))",
    re.IGNORECASE | re.MULTILINE,
)
QUESTION = re.compile(
    rf"{_LINE}(?:(?:the )?(?:user|customer|human)(?:['’]s)? (?:question|query|message|input|request|prompt|asks)"
    r"|answer the question [\w ]{1,30}above context"
    rf"|question|query|frage|pregunta|pergunta|domanda|вопрос|问题|用户问题|質問){_LABEL_END}",
    re.IGNORECASE | re.MULTILINE,
)
ANSWER = re.compile(
    rf"{_LINE}(?:(?:helpful |your |final |original )?(?:answer|response)|assistant"
    r"|antwort|respuesta|resposta|réponse|ответ|回答)"
    rf"{_LABEL_END}",
    re.IGNORECASE | re.MULTILINE,
)
HISTORY = re.compile(
    r"^[ \t]{0,16}(?:#{1,4} ?|\*\*|[\[<])?(?:here (?:are|is) the )?"
    r"(?:(?:recent|previous|earlier|current|channel|chat|group|conversation|last \d{1,3})[ _]){0,2}"
    r"(?:histor(?:y|ies)|messages|conversation|transcript)\b[^\n:]{0,60}:?(?:\*\*)?[ \t\r]{0,8}$",
    re.IGNORECASE | re.MULTILINE,
)
TELLS_TO_USE = re.compile(
    r"\b(?:us(?:e|ing)|based (?:only |solely )?(?:up)?on|given|from|according to|refer to|consider) (?:only )?(?:the"
    r"|this|these) "
    r"(?:\w{1,12} ){0,4}?(?:context|sources?|documents?|docs|material|passages?|excerpts?|snippets?|results|information"
    r"|knowledge|articles?|notes)\b|\b(?:kontexts?|contexto|contexte|контекст\w?)\b(?!:)|以下(?:上下文|内容|资料|信息)",
    re.IGNORECASE,
)
_FENCE = re.compile(r"\s{0,40}(```|\"\"\"|-{3,80}|={3,80})")
_GAP = re.compile(r'\n(?:\r?\n|```|"""|---)')
_ITEM = re.compile(
    r"\s{0,40}(?:\[\w{0,12} ?\d{1,3}\]|\[?(?:source|document|doc|chunk|passage|file|page|title|url)[ _]?(?:\d|\w{0,6}:)"
    r"|[\w./-]{1,80}\.(?:pdf|docx|html)\b|```\w{0,10}\s{0,2}(?:# \"|[\[{]))",
    re.IGNORECASE,
)
_LORE = re.compile(
    r"^[ \t]{0,8}\[(?:world info|lore(?:book)?|character|scenario"
    r"|(?:\w{1,30}['’]s )?persona(?:lity)?):([^\[\]]{1,5000})\]",
    re.IGNORECASE | re.MULTILINE,
)
_ONLY_NAMES = re.compile(r"<\w{1,30}>(?:\s{0,8}<\w{1,30}(?: [\w-]{1,30}=\"[^\"]{0,300}\"){1,12} ?/>){0,100}\s{0,8}")
_AT_A_PATH = re.compile(r"<[\w-]{1,30} path=\"")
_PLEADS = re.compile(r"\b(?:should|help|think|thoughts|feel|read|why|what)\b", re.IGNORECASE)
_OWN_FILE = re.compile(r"(?:=|# )\"[^\"\n]{0,60}(?:diary|journal|pasted|goodbye)", re.IGNORECASE)
_SHOWS_IT = re.compile(
    r"\b(?:you think|thoughts\?|normal|read this|am i|i sound|proofread|spelling|grammar|denkst|opinas|piensas|penses)",
    re.IGNORECASE,
)
_POINTS = re.compile(r"\b(?:this|that|it|these|attached|should|help|think)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Block:
    start: int
    end: int
    body: str
    marked: bool = False
    """It has what a program adds and a person does not: ids, file names, numbering or nesting."""
    note: bool = False
    """The app speaks in it, and not a document."""

    def is_not_theirs(self, question: str, *, templated: bool) -> bool:
        """Whether it may go unread. Anyone can type a wrapper, so a wrapper alone is never enough."""
        if self.note:
            return bool(_APP_SPEAKS.search(self.body, 0, 200)) and not opens_in_person(self.body)
        if _ONLY_NAMES.fullmatch(self.body):
            return True
        if claims(question) or _OWN_FILE.search(self.body, 0, 2_000):
            return False
        about = is_about(question, self.body)
        quotes = quotes_someone(self.body)
        confides = speaks_of_self(self.body) and not quotes
        if confides and not about and _SHOWS_IT.search(question, 0, 300):
            return False
        if reads_as_document(self.body):
            if self.marked:
                return templated or about or not confides
            # People write "Context:" and "Background:" too.
            signs = templated + about + quotes + (not speaks_of_self(question))
            return signs >= (2 if templated and not confides else 3)
        if _AT_A_PATH.search(self.body, 0, 200) and len(question.split()) > 1:  # a file that an agent is to work on
            return not (speaks_of_self(question) or _PLEADS.search(question, 0, 2_000))
        # It may be a memoir or a forum's post, or else their own: "what do you think of this?"
        return self.marked and templated and (about or (len(question.split()) > 3 and not _POINTS.search(question)))


def _is_mention(text: str, tag: re.Match[str]) -> bool:
    """An instruction names tags in mid-sentence, and they open nothing."""
    before = text[max(0, tag.start() - 20) : tag.start()].rstrip(" \t")
    return bool(before) and before[-1] not in "\n>:.?!" and not tag[2]


def _tagged(text: str) -> Iterator[Block]:
    opened: dict[str, re.Match[str]] = {}
    for tag in islice(_TAG.finditer(text), _MOST_MARKS):
        name = (tag[2] or tag[3]).lower()
        if not tag[1]:
            if not _is_mention(text, tag):
                opened[name] = tag
        elif start := opened.pop(name, None):
            marked = bool(start[4] or _TAG.search(text, start.end(), min(start.end() + 300, tag.start())))
            body = text[start.end() if tag[2] else start.start() : tag.start()]
            yield Block(start.start(), tag.end(), body, marked or bool(_ITEM.match(text, start.end())), bool(tag[2]))


def _bannered(text: str) -> Iterator[Block]:
    for first, last in _FILE_BANNERS:
        if 0 <= (begin := text.find(first)) < (end := text.find(last)):
            yield Block(begin, end + len(last), text[begin + len(first) : end], marked=True)
    start = None
    for banner in islice(_BANNER.finditer(text), _MOST_MARKS):
        if not banner["end"]:
            start = banner
        elif start:
            note, marked = start["name"].upper() == "SYSTEM CONTEXT", any(map(str.isalnum, start["detail"]))
            yield Block(start.start(), banner.end(), text[start.end() : banner.start()], marked, note)
            start = None


def _under(text: str, start: int, body: int, *, to_the_end: bool = False) -> Block:
    """What stands under a heading. It never reaches past the first place where the person's words could begin."""
    ends = [found.start() for label in (QUESTION, HISTORY, ANSWER) if (found := label.search(text, body + 1))]
    limit, marked = min(ends, default=len(text)), bool(_ITEM.match(text, body))
    if fence := _FENCE.match(text, body):
        close = (text.rfind if ends else text.find)(f"\n{fence[1]}", fence.end(), limit)
        if close > 0:
            marked = marked or bool(_ITEM.match(text, fence.end()))
            return Block(start, close + 1 + len(fence[1]), text[fence.end() : close], marked)
    if ends and not (to_the_end or QUESTION.search(text, body + 1)) and ANSWER.match(text, limit):
        # With no label of their own, the person's words are the last before the answer's.
        under = text[body:limit].strip()
        limit = text.rfind(under.rpartition("\n\n" if "\n\n" in under else "\n")[2], body, limit)
    end = body
    for paragraph in islice(re.finditer(r"\S.*?(?=\n[ \t\r]{0,8}\n|\Z)", text[body:limit], re.DOTALL), _MOST_MARKS):
        if end > body and not _ITEM.match(paragraph[0]) and (not (ends or to_the_end) or opens_in_person(paragraph[0])):
            break
        end = body + paragraph.end()
    return Block(start, end, text[body:end], marked)


def _headed(text: str) -> Iterator[Block]:
    question, at = QUESTION.search(text), 0
    headings = [found for found in islice(_HEADING.finditer(text), 20) if not speaks_of_self(found[0])]
    if question and headings and question.start() < headings[0].start():
        # The question comes first, and any heading but the last may be part of it.
        yield _under(text, headings[-1].start(), headings[-1].end(), to_the_end=True)
        return
    for heading in headings:
        if heading.start() >= at and not (question and heading.start() > question.start()):
            # An order to use the material is not part of it.
            start = heading.end() if heading["sentence"] and TELLS_TO_USE.search(heading[0]) else heading.start()
            yield (block := _under(text, start, heading.end()))
            at = block.end
    # With no heading, it stands between a first paragraph that speaks of it and the question.
    gap = _GAP.search(text, 0, min(question.start(), 1_000)) if question and not headings else None
    if gap and TELLS_TO_USE.search(text, 0, gap.start()):
        yield _under(text, gap.start(), gap.start())


def blocks(text: str) -> list[Block]:
    """The outermost, in order."""
    lore = (Block(*note.span(), note[1], marked=True) for note in islice(_LORE.finditer(text), _MOST_MARKS))
    found = [*_tagged(text), *_bannered(text), *lore]
    if all(block.note for block in found):
        found += _headed(text)
    outermost: list[Block] = []
    for block in sorted(found, key=lambda block: (block.start, -block.end)):
        if not outermost or block.start >= outermost[-1].end:
            outermost.append(block)
    return outermost
