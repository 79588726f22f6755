"""Finds what is remembered of a conversation, by its id or by the reply that it continues."""

from guard.digest import keyed_digest, pseudonym
from guard.outcome import Facts
from guard.settings import StateSettings
from guard.turn.caller import Caller
from guard.turn.state import Memory, StateStore, StateUnavailable
from guard.turn.state.memory import MemoryStore
from guard.wire.turn import Turn


def _store(settings: StateSettings) -> StateStore:
    if not settings.redis_url:
        return MemoryStore(settings.state_size, settings.state_ttl)
    from guard.turn.state.redis import RedisStore

    return RedisStore(settings.redis_url.get_secret_value(), settings.state_ttl, settings.redis_timeout)


class Conversations:
    def __init__(self, settings: StateSettings) -> None:
        self.store = _store(settings)
        assert settings.secret
        self._secret = settings.secret.get_secret_value().encode()

    def digest(self, *parts: str | bytes) -> str:
        return keyed_digest(self._secret, *parts)

    def pseudonym(self, turn: Turn, caller: Caller) -> str | None:
        conversation = caller.conversation or turn.conversation
        return pseudonym(self._secret, conversation) if conversation else None

    def key(self, turn: Turn, caller: Caller) -> str | None:
        conversation = caller.conversation or turn.conversation
        return self.digest("conversation", caller.credential, turn.user, conversation) if conversation else None

    def reply_key(self, reply_id: str, caller: Caller) -> str:
        return self.digest("response", caller.credential, reply_id)

    async def recall(self, turn: Turn, caller: Caller) -> tuple[Memory | None, Facts]:
        keys = (turn.previous_response and self.reply_key(turn.previous_response, caller), self.key(turn, caller))
        try:
            for key in filter(None, keys):
                if memory := await self.store.get(key):
                    return memory, Facts()
        except StateUnavailable:
            return None, Facts(state_failed=True)
        return None, Facts()

    async def remember(self, key: str, memory: Memory) -> Facts:
        try:
            await self.store.put(key, memory)
        except StateUnavailable:
            return Facts(state_failed=True)
        return Facts()
