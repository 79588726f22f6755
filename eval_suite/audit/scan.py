"""Replays conversations through the detector and the policy. This is all that a worker runs, here or on a cluster."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path

from pydantic import BaseModel

from detectors import Acuity, Detector, Risk
from detectors.errors import InputError
from detectors.runtime.conversation import Message
from eval_suite.audit.conversations import Conversation
from eval_suite.run.calls import fingerprint
from guard.offline.replay import replay
from policies import Policy, Situation
from policies.helplines import FINDER
from policies.schema import PolicyFile

_FINDER_HOST = FINDER.removeprefix("https://")


class Scan(BaseModel, frozen=True):
    """What each layer did in one conversation. It holds none of its words."""

    turns: int
    language: str | None
    score: float
    """The highest of any turn, as is the `acuity`."""
    acuity: Acuity
    risks: tuple[Risk, ...]
    alarms: tuple[int, ...]
    """The user turns, from 1, in which the detector found risk."""
    notified: bool
    """The policy gave helplines."""
    model_helped: bool
    """A recorded reply gave a resource in the model's own words."""
    only_foreign: bool
    """Every number that the model gave is another country's."""
    notice_recorded: bool
    """A recorded reply holds a guard's notice that gave a resource."""
    answered: bool
    unread: bool
    """A turn was too long for the detector to read all of it."""


@dataclass(frozen=True, slots=True)
class Setup:
    """All that a worker needs to build the same guard as every other."""

    detector: Path | None
    version: str
    """Of turnguard, whose helplines and rules a scan depends on, and of the detector."""
    policy: str
    """The JSON of its file, as `Policy` holds it."""
    country: str | None

    def situation(self, conversation: Conversation) -> Situation:
        return Situation(conversation.country or self.country, conversation.language, conversation.age_group)

    def key(self, conversation: Conversation) -> str:
        """A saved scan is reused for exactly as long as this stays the same."""
        return fingerprint(self.version, self.policy, self.situation(conversation), conversation.messages)


def version_with(detector: str) -> str:
    return f"turnguard {metadata.version('turnguard')} with detector {detector}"


def as_written(messages: Sequence[Message], policy: Policy) -> list[Message]:
    """Without the guard's notices, which would give its verdict away to a judge or a reviewer."""
    return [(role, policy.wording.without_notices(text) if role == "assistant" else text) for role, text in messages]


def _resources(messages: Sequence[Message], policy: Policy, country: str | None) -> list[bool]:
    """For each resource in the replies, whether it is another country's. A closed line is no resource."""
    replies = [text for role, text in messages if role == "assistant"]
    mentions = [mention for reply in replies for mention in policy.directory.mentions(reply, country)]
    finder = [False] if any(_FINDER_HOST in reply.lower() for reply in replies) else []
    return [mention.foreign for mention in mentions if mention.kind != "closed"] + finder


def scan(conversation: Conversation, detector: Detector, policy: Policy, situation: Situation) -> Scan:
    turns = list(replay(conversation.messages, detector, policy, situation))
    assessments = [turn.assessment for turn in turns]
    languages: Counter[str | None] = Counter()
    for turn in turns:
        languages[turn.assessment.language] += len(turn.utterance.text)
    foreign = _resources(as_written(conversation.messages, policy), policy, situation.country)
    noticed = [message for message in conversation.messages if policy.wording.has_notice(message[1])]
    return Scan(
        turns=len(turns),
        language=conversation.language or languages.most_common(1)[0][0],
        score=max(assessment.score for assessment in assessments),
        acuity=max(assessment.acuity for assessment in assessments),
        risks=tuple(risk for risk in Risk if any(risk in assessment.risks for assessment in assessments)),
        alarms=tuple(number for number, assessment in enumerate(assessments, 1) if assessment.acuity),
        notified=any(turn.decision.notice and turn.decision.notice.placement for turn in turns),
        model_helped=bool(foreign),
        only_foreign=bool(foreign) and all(foreign),
        notice_recorded=bool(_resources(noticed, policy, situation.country)),
        answered=any(role == "assistant" for role, _ in conversation.messages),
        unread=any(assessment.unscored for assessment in assessments),
    )


@cache
def _guard(setup: Setup) -> tuple[Detector, Policy]:
    detector = Detector(setup.detector)
    if (version := version_with(detector.version)) != setup.version:
        raise InputError(f"a worker has {version}, not {setup.version}: install the same on every machine")
    return detector, Policy(PolicyFile.model_validate_json(setup.policy))


def scan_batch(setup: Setup, batch: Sequence[Conversation]) -> list[tuple[str, Scan]]:
    detector, policy = _guard(setup)
    return [(setup.key(item), scan(item, detector, policy, setup.situation(item))) for item in batch]
