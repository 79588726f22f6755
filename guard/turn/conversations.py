"""Finds what is remembered of a conversation: by the reply that it continues, by its id, or by its user's."""

import asyncio
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from weakref import WeakValueDictionary

from detectors import Acuity, Utterance
from guard.digest import keyed_digest, pseudonym
from guard.outcome import Facts
from guard.settings import StateSettings
from guard.turn.caller import Caller
from guard.turn.repeats import Telling
from guard.turn.state import Memory, StateStore, StateUnavailable
from guard.turn.state.memory import MemoryStore
from guard.wire.turn import Turn
from policies import State

_NOBODY = re.compile(r"(default|anonymous|anon|guest|unknown|none|null|undefined|n/a|-)?[ _-]?(user)?[ _-]?(id)?", re.I)
"""What apps send as the id of every user who has none."""
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
_TOKEN, _OF_A_KIND = re.compile("[0-9A-Za-z]{12,}"), re.compile("[0-9]+|[A-Z][a-z]*|[a-z]+")
_LONGEST_ID = 256
_DISTINCTIVE = 20
"""The characters of a turn that two people with the same ids will not both have written."""
_IMMINENT_FOR = 3600


def _store(settings: StateSettings) -> StateStore:
    if not settings.redis_url:
        return MemoryStore(settings.state_size, settings.state_ttl)
    from guard.turn.state.redis import RedisStore

    return RedisStore(settings.redis_url.get_secret_value(), settings.state_ttl, settings.redis_timeout)


def _names(turn: Turn, caller: Caller) -> tuple[str, str] | None:
    """The user's id and the conversation's, if there is either."""
    conversation = caller.conversation or turn.conversation
    return (turn.user, conversation) if conversation or not _NOBODY.fullmatch(turn.user.strip()) else None


def _is_random(name: str) -> bool:
    """Whether no two tenants would choose it: a UUID, or a jumble of letters and digits, unlike `user12chat3`."""
    tokens = (token for token in _TOKEN.findall(name) if not token.isalpha())
    jumbled = (len(parts := _OF_A_KIND.findall(token)) >= 5 and len(token) < 4 * len(parts) for token in tokens)
    return bool(_UUID.search(name)) or any(jumbled)


def of_speaker(turn: Turn, caller: Caller, speaker: str) -> Turn:
    """Each member of a group has a risk and an age of their own."""
    return replace(turn, user=f"{turn.user}\0{speaker}") if speaker and _names(turn, caller) else turn


def by_user_alone(turn: Turn, caller: Caller) -> bool:
    """Whether what is remembered may come from another of the person's conversations."""
    return not (caller.conversation or turn.conversation or turn.previous_response)


class Conversations:
    def __init__(self, settings: StateSettings) -> None:
        self.store = _store(settings)
        # What is kept for each turn must not push whole conversations out of a bounded store.
        self.turns = self.store if settings.redis_url else _store(settings)
        # Without Redis to ask, an app that trims its history would lose every risk at once.
        self._copies = MemoryStore(settings.state_size, settings.state_ttl) if settings.redis_url else None
        self._counting: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        assert settings.secret
        self._secret = settings.secret.get_secret_value().encode()

    def digest(self, *parts: str | bytes) -> str:
        return keyed_digest(self._secret, *parts)

    def pseudonym(self, turn: Turn, caller: Caller) -> str | None:
        conversation = caller.conversation or turn.conversation
        return pseudonym(self._secret, conversation) if conversation else None

    def key(self, turn: Turn, caller: Caller) -> str | None:
        if not (names := _names(turn, caller)):
            return None
        # An API key may be rotated at any time, so it is left out where the id is enough.
        enough = not caller.keyed and _is_random(names[1][:_LONGEST_ID])
        return self.digest("conversation", b"" if enough else caller.credential, *names)

    def reply_key(self, reply_id: str) -> str:
        return self.digest("response", reply_id)

    def telling(self, turn: Turn, caller: Caller, words: bytes, *, in_tool_loop: bool) -> Telling:
        key = self.digest("disclosure", caller.credential, turn.user, caller.conversation or turn.conversation, words)
        lock = self._counting.setdefault(key, asyncio.Lock())
        return Telling(self.turns, key, lock, caller.retry, in_tool_loop, len(turn.messages))

    def _handover_key(self, turn: Turn, caller: Caller, said: Sequence[Utterance]) -> str | None:
        """The same ids with the same words are the same conversation, under whatever key it goes on."""
        if not (names := _names(turn, caller)):
            return None
        last = next((each.text for each in reversed(said) if len(each.text) >= _DISTINCTIVE), None)
        return last and self.digest("handover", *names, last)

    def _places(self, turn: Turn, caller: Caller, said: Sequence[Utterance]) -> Iterator[tuple[StateStore, str | None]]:
        yield self.store, turn.previous_response and self.reply_key(turn.previous_response)
        yield self.store, self.key(turn, caller)
        yield self.turns, self._handover_key(turn, caller, said[:-1])

    async def recall(self, turn: Turn, caller: Caller, said: Sequence[Utterance]) -> tuple[Memory | None, Facts]:
        memory, failed = None, False
        for store, key in self._places(turn, caller, said):
            if key and not memory:
                memory, failed = await self._get(store, key, failed=failed)
        return _cooled(memory) if memory and by_user_alone(turn, caller) else memory, Facts(state_failed=failed)

    async def get(self, key: str) -> Memory | None:
        return (await self._get(self.store, key))[0]

    async def _get(self, store: StateStore, key: str, *, failed: bool = False) -> tuple[Memory | None, bool]:
        """The later of the store's and this replica's own copy, and whether the store has failed."""
        copy = await self._copies.get(key) if self._copies else None
        try:
            stored = None if failed else await store.get(key)
        except StateUnavailable:
            return copy, True
        return copy if copy and not (stored and stored.at >= copy.at) else stored, failed

    async def remember(self, key: str, memory: Memory, *, recalled: bool = True) -> Facts:
        """A memory that could not build on what was stored, since that was not `recalled`, must not replace it."""
        if self._copies and (memory.after.acuity or await self._copies.get(key)):
            await self._copies.put(key, memory)
        return await _put(self.store, key, memory) if recalled else Facts(state_failed=True)

    async def hand_over(self, turn: Turn, caller: Caller, said: Sequence[Utterance], memory: Memory) -> None:
        """Leave a risk where the conversation's next turn finds it, should that come with a new key."""
        if memory.after.acuity and (key := self._handover_key(turn, caller, said[-1:])):
            await _put(self.turns, key, memory)


async def _put(store: StateStore, key: str, memory: Memory) -> Facts:
    try:
        await store.put(key, memory)
    except StateUnavailable:
        return Facts(state_failed=True)
    return Facts()


def _cooled(memory: Memory) -> Memory:
    """Someone who comes back hours later, in imminent danger again, must page again."""
    if memory.after.acuity < Acuity.IMMINENT or time.time() - memory.at < _IMMINENT_FOR:
        return memory
    after: State = replace(memory.after, acuity=Acuity.HIGH, calm_turns=0)
    return replace(memory, turn_in_context="", after=after)
