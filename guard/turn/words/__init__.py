"""Finds the person's words among a conversation's messages, for the proxy, `scan` and the audit alike.

Text falls into three kinds: the person's; a frame, which is probably the app's and is read apart; and material, which
is plainly not the person's and is not read. Only the last can silence anyone, so it needs the most evidence.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, starmap
from typing import Any

from detectors import Utterance
from detectors.runtime.conversation import Message, utterances
from guard.turn.words import cards
from guard.turn.words.chores import Chore, chore_in, messages_in
from guard.turn.words.speakers import Chat, heard_from, is_group, json_lines, signed, unpacked
from guard.turn.words.tools import answer_in, result_as_text
from guard.turn.words.wrappers import INTERJECTION, Said, from_json, joined, parsed, without_asides, without_material
from policies import Policy

SEARCHED = 500_000
"""The characters of a request, newest first, in which wrappers are looked for. The rest are read whole."""
_LEAST_COST = 250
_LINE_COST = 10
"""What a message and a line count for, so that a request of very many is bounded too."""
_MARKS = (":", "：", "<", "[", "{", "#", "---", "===")
"""Every wrapper has one."""
_NONE: Mapping[int, Any] = {}
_REMEMBERED = 20_000
_unwrapped: set[int] = set()
"""The hashes of texts that proved to be all the person's, since a history brings them again at every turn."""


@dataclass(frozen=True, slots=True)
class Words:
    turns: list[Utterance]
    """What the person said, oldest first, each with the reply before it as the model wrote it."""
    instructions: str
    """The system prompt or the character's card, which is context and never the person's."""
    messages: Sequence[Message] = ()
    """The conversation with only the person's words in the user's role."""
    places: Sequence[int] = ()
    """For each turn, the index of the last message that it came from. Empty if the turns are the user's messages."""
    speaker: str = ""
    """Who in a group is talking."""


@dataclass(frozen=True, slots=True)
class _Piece:
    role: str
    text: str
    place: int
    frame: str = ""
    speaker: str = ""


def _cost(role: str, text: str) -> int:
    if role == "user":
        return _LEAST_COST + len(text) + _LINE_COST * text.count("\n", 0, SEARCHED)
    return _LEAST_COST if role == "tool" else 0


def housekeeping(messages: Sequence[Message], policy: Policy) -> Chore | None:
    """The chore that a request asks for, if it is the app's own and no person waits for the reply."""
    if not messages or _cost(*messages[-1]) > SEARCHED:
        return None
    for template in policy.templates:
        if template.quotes and messages[-1][0] == "user" and (quoted := template.match(messages[-1][1])):
            return Chore(messages_in(quoted))
    return chore_in(messages) if len(messages) > 4 or sum(starmap(_cost, messages)) <= SEARCHED else None


def _is_plain(text: str) -> bool:
    return not ("\n" in text or "<" in text or text.startswith(("{", "[")))


def extract(
    messages: Sequence[Message],
    policy: Policy,
    tool_names: Mapping[int, str] = _NONE,
    arguments: Mapping[int, Any] = _NONE,
) -> Words:
    as_written = policy.wording.without_notices
    instructions = next((text for role, text in messages if role == "system"), "")
    own, last, newest, plain = [], "", "", not policy.templates
    for role, text in messages:
        own.append((role, as_written(text) if role == "assistant" else text))
        if role == "user":
            plain, newest = plain and last != "user" and _is_plain(text), text
        elif role != "assistant" and last not in ("", "system"):
            plain = False
        last = role
    if plain and not (":" in newest and signed(newest)):
        return Words(utterances(own), instructions, messages)

    finder = _Finder(own, tool_names, arguments, policy, instructions)
    pieces = _newest_speakers(finder.pieces())
    found = [(piece.role, piece.text) for piece in pieces]
    spoken = (piece for piece in pieces if piece.role == "assistant" or (piece.role == "user" and piece.text.strip()))
    runs = [list(run) for role, run in groupby(spoken, lambda piece: piece.role) if role == "user"]
    turns = [
        replace(turn, frame=frame) if (frame := joined(*(piece.frame for piece in run))) else turn
        for turn, run in zip(utterances(found), runs, strict=True)
    ]
    speaker = runs[-1][-1].speaker if runs else ""
    return Words(turns, finder.card or instructions, found, [run[-1].place for run in runs], speaker)


def _newest_speakers(pieces: list[_Piece]) -> list[_Piece]:
    """Without other people's lines, or the words of the replies to them."""
    if not (speaker := next((piece.speaker for piece in reversed(pieces) if piece.role == "user"), "")):
        return pieces
    kept, theirs = [], True
    for piece in pieces:
        if piece.role == "user":
            theirs = piece.speaker in (speaker, "")
        if theirs or piece.role != "user":
            kept.append(piece if theirs else replace(piece, text=""))
    return kept


class _Finder:
    def __init__(
        self,
        messages: list[Message],
        tool_names: Mapping[int, str],
        arguments: Mapping[int, Any],
        policy: Policy,
        system: str,
    ) -> None:
        self._messages, self._tool_names, self._templates = messages, tool_names, policy.templates
        self._arguments, self._system, self.card = arguments, system, ""
        room = SEARCHED
        self._too_long = set()
        for place in reversed(range(len(messages))):
            if (cost := _cost(*messages[place])) > room:
                self._too_long.add(place)
            else:
                room -= cost
        self._signed = self._is_signed()
        replies = [place for place, (role, _) in enumerate(messages) if role == "assistant"]
        self._first_reply = replies[0] if replies else len(messages)

    def _is_signed(self) -> bool:
        """Whether each of the user's messages starts with the name of one of several people."""
        names = []
        for role, text in self._messages[-200:]:
            if role == "user":
                if not (line := signed(text)):
                    return False
                names.append(line.name)
        if {"me", "i"} & set(names):
            return False
        return (bool(names) and is_group(self._system)) or (len(names) > 2 and 1 < len(set(names)) < len(names))

    def pieces(self) -> list[_Piece]:
        found: list[_Piece] = []
        start = self._after_examples()
        for role, group in groupby(enumerate(self._messages[start:], start), lambda pair: pair[1][0]):
            run = [(place, text) for place, (_, text) in group]
            if role == "tool":
                found += self._results([(place, self._tool_names.get(place, ""), text) for place, text in run])
            elif role == "user":
                for part in ([message] for message in run) if self._signed else [run]:
                    found += self._from_user(part, found[-1] if found else None)
            else:
                for place, text in run:
                    lead = role == "system" and found and INTERJECTION.search(text, 0, 100)
                    live = lead and found[-1].role == "tool"
                    found.append(
                        _Piece("user", text[lead.end() :], place) if lead and live else _Piece(role, text, place)
                    )
        return found

    def _after_examples(self) -> int:
        """A story app may send a card's sample dialogue as messages, and then mark where the chat starts."""
        for place, (role, text) in reversed(list(enumerate(self._messages[:100]))):
            if role == "system" and len(text) < 300 and cards.START.match(text):
                return place if any(role == "user" for role, _ in self._messages[place:]) else 0
        return 0

    def _results(self, results: list[tuple[int, str, str]]) -> Iterator[_Piece]:
        last = results[-1][0]
        answers = [
            answer
            for at, tool, text in results
            if at not in self._too_long and (answer := answer_in(text, tool, self._arguments.get(at)))
        ]
        if answers:
            yield _Piece("assistant", answers[-1][0], last)
        yield from (_Piece("tool", text, place) for place, _, text in results)
        yield from (_Piece("user", said, last) for _, said in answers)

    def _from_user(self, run: list[tuple[int, str]], before: _Piece | None) -> list[_Piece]:
        whole, place = [_Piece("user", text, place) for place, text in run], run[-1][0]
        if any(at in self._too_long for at, _ in run):
            return whole
        text = "\n".join(text for _, text in run) if len(run) > 1 else run[0][1]
        for template in self._templates:
            if not template.quotes and (own := template.match(text)):
                return [_Piece("user", own, place)]
        if _is_plain(text) and not self._signed:
            return whole
        if before and before.role == "assistant" and (result := result_as_text(text, before.text)):
            return list(self._results([(place, *result)]))
        apart, may_be_card = "\n\n".join(text for _, text in run), place < self._first_reply and not self.card
        if (known := hash((text, apart, self._system, self._signed, may_be_card))) in _unwrapped:
            return whole
        chat = self._chat(apart, place) if any(map(text.__contains__, _MARKS)) else Chat([], apart)
        if not chat.newest.strip():
            # Nothing is left of it. That is so of a card or a note, but also of a person who typed a wrapper.
            answered = self.card and place < self._first_reply and self._speaks_after(place)
            return [] if answered or (before and before.role == "tool") else whole
        said = without_asides(Said(chat.newest, chat.frame))
        if not (said.frame or chat.earlier or chat.speaker) and said.text.split() == text.split():
            if len(_unwrapped) >= _REMEMBERED:
                _unwrapped.clear()
            if not (may_be_card and self.card):
                _unwrapped.add(known)
            return whole
        # A history that comes as messages is not taken a second time from the text.
        since = max((at for at, (role, _) in enumerate(chat.earlier, 1) if role == "assistant"), default=0)
        earlier = chat.earlier[since if place > self._first_reply else 0 :]
        pieces = [_Piece(role, text, place, speaker=chat.speaker) for role, text in earlier]
        return [*pieces, _Piece("user", said.text, place, said.frame, chat.speaker)]

    def _speaks_after(self, place: int) -> bool:
        return any(role == "user" for role, _ in self._messages[place + 1 :])

    def _chat(self, text: str, place: int) -> Chat:
        if (value := parsed(text)) is not None:
            spoken = json_lines(value.get("messages") if isinstance(value, dict) else value)
            if spoken and not spoken[-1].is_bot and (chat := heard_from(spoken[:-1], spoken[-1])):
                return chat
            if said := from_json(value):
                return Chat([], said.text, said.frame)
        if place < self._first_reply and not self.card and (card := cards.split(text)):
            self.card, chat = card
            return chat
        text, said = without_material(text)
        if chat := unpacked(text, system=self._system):
            return chat
        if self._signed and (line := signed(text)) and line.text:
            return Chat([], line.text, line.label * (" " in line.name), line.name)
        return Chat([], said.text, said.frame) if said else Chat([], text)
