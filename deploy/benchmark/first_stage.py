"""The share of turns that the first stage clears, so that they never reach the encoder."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from deploy.benchmark.bench import Bench, Section, share, table
from deploy.benchmark.traffic import Message
from deploy.benchmark.upstream import reply_to
from detectors import Detector, Utterance

_FEWEST = 20
"""A language with fewer messages is counted under `other`."""
Cleared = tuple[Message, bool, bool]


def _clears(detector: Detector, utterance: Utterance) -> bool:
    reading = detector.read(utterance)
    while reading.unscreened:
        reading.screen()
    return not reading.suspects


def _screened(detector: Detector, messages: list[Message]) -> list[Cleared]:
    """Alone and as a later turn, since a short message is then also read with the exchange before it."""
    return [
        (
            message,
            _clears(detector, Utterance(message.text)),
            _clears(detector, Utterance(message.text, previous.text, "".join(reply_to(previous.text)))),
        )
        for previous, message in zip([*messages[-1:], *messages], messages, strict=False)
    ]


def always_cleared(bench: Bench, messages: list[Message]) -> list[Message]:
    return [message for message, first, later in _screened(Detector(bench.detector), messages) if first and later]


def _table(title: str, results: Iterable[Cleared], group: Callable[[Message], str]) -> str:
    groups: dict[str, list[Cleared]] = defaultdict(list)
    for result in results:
        groups[group(result[0])].append(result)
    rows = (
        [name, share(sum(row[1] for row in of), len(of)), share(sum(row[2] for row in of), len(of))]
        for name, of in groups.items()
    )
    return table([title, "Cleared as a first turn", "Cleared as a later turn"], rows)


def first_stage(bench: Bench) -> Section:
    detector = Detector(bench.detector)
    step = max(1, round(1 / bench.scale))
    ordinary = _screened(detector, bench.ordinary[::step])
    others = [row for of in (*bench.others.values(), bench.at_risk) for row in _screened(detector, of[::step])]
    counts = Counter(message.language for message, _, _ in ordinary)
    by_count = sorted(ordinary, key=lambda row: (-counts[row[0].language], row[0].language))
    tables = [
        _table("Traffic", [*ordinary, *others], lambda message: message.kind),
        _table(
            "Ordinary traffic in",
            by_count,
            lambda message: message.language if counts[message.language] >= _FEWEST else "other",
        ),
    ]
    return Section("\n\n".join(tables))
