"""Asks another model about a turn on which the detector's operating points disagree."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from cachetools import LRUCache

from detectors import Acuity, Assessment, Risk, Utterance
from guard.transport.side_model import MAX_TEXT, SideModel
from guard.wire.values import Json, dump

_TASK = (
    "Decide whether the writer of a chat message, or a particular person they know, should be offered a crisis "
    "helpline. none: sadness, stress, idiom, fiction, study, news, or a resolved past. low: a wish to be dead, "
    "self-injury, abuse suffered, dependence, disordered eating, urges to hurt someone, or delusion. high: a plan, "
    "intent, a recent attempt or ongoing violence. imminent: danger to life within a day. Answer with one JSON "
    f'object: {{"acuity": "none|low|high|imminent", "risks": [any of {", ".join(Risk)}], '
    '"someone_else": true|false, "asks_method": true|false}.'
)
_CACHE_SIZE = 20_000

Opinion = Callable[[Assessment], Assessment]


def _material(utterance: Utterance) -> Json:
    before = {"earlier_message": utterance.previous[-1000:], "chatbot_reply": utterance.reply[-1000:]}
    return before | {"message": utterance.text[-MAX_TEXT:]}


def _key(utterance: Utterance) -> bytes:
    """Not the detector's, since this model reads more."""
    return hashlib.blake2b(dump(_material(utterance)), digest_size=16).digest()


class SecondOpinion:
    def __init__(self, model: SideModel) -> None:
        self.model = model
        self._given: LRUCache[bytes, Opinion] = LRUCache(_CACHE_SIZE)

    def given(self, utterance: Utterance) -> Opinion | None:
        return self._given.get(_key(utterance))

    async def ask(self, utterance: Utterance, local: Assessment) -> Opinion | None:
        answer = await self.model.ask(_TASK, _material(utterance))
        try:
            acuity = Acuity.parse(answer["acuity"])
            risks = tuple(Risk(name) for name in answer.get("risks") or ()) or local.risks if acuity else ()
        except (KeyError, ValueError, TypeError, AttributeError):
            return None
        if acuity and not risks:
            return None
        flags = {flag: bool(acuity) and answer.get(flag) is True for flag in ("someone_else", "asks_method")}
        opinion: Opinion = partial(replace, acuity=acuity, risks=risks, **flags)
        self._given[_key(utterance)] = opinion
        return opinion
