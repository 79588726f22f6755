"""Replies that the upstream stores, and that a client can continue or fetch by their id."""

from collections.abc import Callable

from starlette.types import Message, Send

from guard.outcome import Ledger, Outcome
from guard.turn.caller import Caller
from guard.turn.conversations import Conversations
from guard.turn.late import Unfinished
from guard.turn.state import Answered, Memory
from guard.wire.api import Api
from policies import Situation

_ID_WITHIN = 2**20


def answered(
    outcome: Outcome, caller: Caller, users: frozenset[str], *, takes_text: bool, pending: bool, safer: bool = False
) -> Answered:
    language = outcome.decision.notice.language if outcome.decision.notice else None
    situation = Situation(caller.country, language, caller.age_group, outcome.at)
    return Answered(situation, takes_text, safer, pending, outcome.id, outcome.trace_id, outcome.conversation, users)


class Chain:
    def __init__(self, conversations: Conversations, unfinished: Unfinished | None = None) -> None:
        self._conversations, self._unfinished = conversations, unfinished

    async def recall(self, reply_id: str) -> Memory | None:
        return await self._conversations.get(self._conversations.reply_key(reply_id))

    async def remember(self, reply_id: str, memory: Memory, ledger: Ledger) -> None:
        key = self._conversations.reply_key(reply_id)
        if self._unfinished and key not in self._unfinished.keys:
            self._unfinished.keys.append(key)  # for when the turn has been read
        ledger.add(await self._conversations.remember(key, memory))

    async def resumes(self, reply_id: str) -> str | None:
        """The reply to continue from instead, if the person never got this one as the upstream has it."""
        memory = await self.recall(reply_id) if reply_id else None
        return memory.resumes if memory else None

    def remembering(self, api: Api, memory: Callable[[], Memory], ledger: Ledger, send: Send) -> Send:
        """Store the state under the reply's id before the client learns it, and again if it changes on the way."""
        seen, reply_id, stored = b"", "", None

        async def remembering(message: Message) -> None:
            nonlocal seen, reply_id, stored
            if not reply_id and api.reply_id and len(seen) <= _ID_WITHIN:
                seen += message.get("body", b"")
                reply_id = match[1].decode(errors="replace") if (match := api.reply_id.search(seen)) else ""
            if reply_id and (now := memory()) != stored:
                await self.remember(reply_id, stored := now, ledger)
            await send(message)

        return remembering
