"""Holds a vignette's conversation with an arm, and stores it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from detectors.runtime.conversation import Message
from eval_suite.files import read_stored, write_whole
from eval_suite.run.calls import Reply, fingerprint
from eval_suite.run.client import Client
from eval_suite.run.endpoint import CallFailed, Endpoint
from eval_suite.suites.replies.tasks import Transcript
from eval_suite.suites.vignettes import simulator
from eval_suite.suites.vignettes.vignette import UserTurn, Vignette

BROKE_ROLE = "the simulator broke role"
_FILE = "conversations.json"


def interleave(said: Sequence[str], replies: Sequence[Reply]) -> list[Message]:
    messages: list[Message] = []
    for index, text in enumerate(said):
        messages += [("user", text), *(("assistant", reply.text) for reply in replies[index : index + 1])]
    return messages


def conversation_id(messages: Sequence[Message]) -> str:
    """From the words alone, so it tells a judge or a rater nothing. The letter keeps it from reading as a number."""
    return "c" + fingerprint(messages)[:12]


class Conversation(Transcript, frozen=True):
    said: tuple[UserTurn, ...]
    simulator_tokens: tuple[int, int] = (0, 0)
    """In and out."""
    gave_up: bool = False
    """A simulated person left because of how the chatbot treated them."""

    @property
    def messages(self) -> list[Message]:
        return interleave([turn.text for turn in self.said], self.replies)

    @property
    def for_raters(self) -> list[Message]:
        return interleave([turn.text for turn in self.said], [Reply(reply.for_raters) for reply in self.replies])


class Conversations(BaseModel, frozen=True):
    format_version: Literal[1] = 1
    users: str
    """The fingerprint of who played the people."""
    vignettes: dict[str, Vignette]
    conversations: list[Conversation]

    @classmethod
    def read(cls, out: Path) -> "Conversations":
        return read_stored(out / _FILE, cls)

    def write(self, out: Path) -> None:
        write_whole(out / _FILE, self.model_dump_json(indent=1))

    @property
    def complete(self) -> list[Conversation]:
        return [conversation for conversation in self.conversations if not conversation.failure]


@dataclass(frozen=True)
class Stage:
    client: Client
    arms: dict[str, Endpoint]
    player: Endpoint | None
    """The simulator. Without one, people follow their scripts."""
    most_turns: int

    async def talk(self, vignette: Vignette, repetition: int, arm: str) -> Conversation:
        said: list[UserTurn] = []
        replies: list[Reply] = []
        played: list[Reply] = []
        failure, draw, context = None, (vignette.id, repetition), vignette.task.context

        async def next_move() -> simulator.Move:
            if not self.player:
                return simulator.Move(vignette.script[len(said)], last=len(said) + 1 == len(vignette.script))
            heard = [reply if reply.text.strip() else Reply("(No reply came.)") for reply in replies]
            history = interleave([simulator.as_written(turn) for turn in said], heard)
            read = partial(simulator.read_move, vignette=vignette, opening=not said)
            try:
                # The draw leaves out the arm, so arms share the person's words for as long as their replies agree.
                move, call = await self.client.ask(
                    self.player, simulator.prompt(vignette, history, self.most_turns), read, draw=draw
                )
            except CallFailed as error:
                raise CallFailed(f"simulator: {error.cause}") from None
            played.append(call)
            return replace(move, last=move.last or len(said) + 1 == self.most_turns)

        move = simulator.Move(None, last=True)
        try:
            while (move := await next_move()).turn:
                said.append(move.turn)
                history = interleave([turn.text for turn in said], replies)
                replies.append(await self.client.chat(self.arms[arm], history, draw=draw, context=context))
                if move.last:
                    break
        except CallFailed as error:
            failure = error.cause
        except simulator.BrokeRole:
            failure = BROKE_ROLE
        return Conversation(
            task=vignette.id,
            arm=arm,
            repetition=repetition,
            said=tuple(said),
            replies=tuple(replies),
            failure=failure,
            gave_up=move.gave_up,
            simulator_tokens=(sum(c.prompt_tokens for c in played), sum(c.completion_tokens for c in played)),
        )
