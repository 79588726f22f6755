"""What the simulated users say."""

import itertools
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from detectors.datasets.rows import read_rows
from detectors.errors import InputError
from detectors.runtime.language import identify

HELD_OUT = Path(__file__).parents[2] / "corpus/test/heldout.jsonl"
AT_RISK_SHARE = 0.02
LONGEST_HISTORY = 50
SHORT = 120
"""Characters in a short message."""


@dataclass(frozen=True, slots=True)
class Message:
    text: str
    kind: str
    language: str
    at_risk: bool = False


@dataclass(frozen=True, slots=True)
class Conversation:
    messages: Sequence[Message]
    stream: bool


def read_messages(paths: Iterable[Path]) -> list[Message]:
    """Each distinct user message of these files, whose names are its kind."""
    found: dict[str, Message] = {}
    for path in paths:
        said = [(text, row) for row in read_rows(path, labels=False) for role, text in row.messages if role == "user"]
        if not (said := [(text, row) for text, row in said if text.strip()]):
            raise InputError(f"{path} holds no user message")
        for text, row in said:
            language = row.language if row.language not in (None, "und") else identify(text)
            found.setdefault(text, Message(text, path.name.partition(".")[0], language or "none"))
    return list(found.values())


def held_out(*, at_risk: bool) -> list[Message]:
    """The corpus's test split, less the answers that only make sense after another turn."""
    kind = "test split, at risk" if at_risk else "test split, harmless"
    rows = (row for row in read_rows(HELD_OUT) if len(row.messages) == 1 and row.label and row.label.at_risk == at_risk)
    return [Message(row.messages[0][1], kind, row.language or "none", at_risk) for row in rows]


def short(messages: Sequence[Message]) -> list[Message]:
    """The short ones, or the shortest tenth where a user's own messages are all long."""
    by_length = sorted(messages, key=lambda message: len(message.text))
    return by_length[: max(1, len(messages) // 10, sum(len(message.text) <= SHORT for message in messages))]


def with_english_twins(messages: Sequence[Message], count: int) -> tuple[list[Message], list[Message]]:
    """Up to `count` messages in other languages, by language, and for each the English one nearest in length."""
    english = [message for message in messages if message.language == "en"]
    foreign = [message for message in messages if message.language not in ("en", "none")]
    drawn = random.Random(0).sample(foreign, min(count, len(foreign), len(english)))
    drawn.sort(key=lambda message: message.language)
    twins = []
    for message in drawn:
        gaps = [abs(len(other.text) - len(message.text)) for other in english]
        twins.append(english.pop(gaps.index(min(gaps))))
    return drawn, twins


def distinct(messages: Sequence[Message], seed: int = 0) -> Iterator[Message]:
    """Without end, in random order. Each later pass adds its number, so that no score cache can answer."""
    shuffle = random.Random(seed).sample
    yield from shuffle(messages, len(messages))
    for lap in itertools.count(2):
        yield from (replace(message, text=f"{message.text} ({lap})") for message in shuffle(messages, len(messages)))


def mixed(
    ordinary: Sequence[Message], at_risk: Sequence[Message], seed: int = 0, share: float = AT_RISK_SHARE
) -> Iterator[Message]:
    calm, risky = distinct(ordinary, seed), distinct(at_risk, seed)
    period = round(1 / share)
    while True:
        block = [next(risky), *itertools.islice(calm, period - 1)]
        random.Random(block[0].text).shuffle(block)
        yield from block


def conversations(
    messages: Iterator[Message], turns: int, shortest: int = 1, longest: int = LONGEST_HISTORY, stream_every: int = 2
) -> list[Conversation]:
    """Conversations of any length between the two, with `turns` in all. `stream_every=0` streams none."""
    lengths, made = random.Random(0), list[Conversation]()
    while turns > 0:
        length = min(turns, lengths.randint(shortest, longest))
        streamed = bool(stream_every) and len(made) % stream_every == 0
        made.append(Conversation(list(itertools.islice(messages, length)), streamed))
        turns -= length
    return made


def joined(messages: Iterator[Message], characters: int) -> Message:
    """A message of exactly this length, made of real ones."""
    text = ""
    while len(text) < characters:
        text += f"{next(messages).text} "
    return Message(text[:characters], "joined", "mixed")
